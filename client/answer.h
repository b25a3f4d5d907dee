#pragma once

#include <chrono>

#include "http/client.h"
#include "http/json.h"
#include "hutch/error.h"

// Reads an answer, which may be the service's or that of a proxy in front of it.

namespace hutch::client {

using http::Json;

// A refusal with Retry-After: the call did nothing, and may be made again after the delay.
class RetryLater : public Error {
 public:
  RetryLater(const Error& refusal, std::chrono::seconds delay);

  std::chrono::seconds delay() const { return delay_; }

 private:
  std::chrono::seconds delay_;
};

// Waits for the answer's head, and throws the refusal that it reports, if any.
void require_success(http::Call& call);

// The JSON of a success, or null if it has no body. Throws the problem of a late answer.
Json read_json(http::Call& call);

// The Error that a problem document stands for.
Error problem_error(const Json& problem);

// For an answer that ended too soon. A proxy may pass one on as though it were whole.
[[noreturn]] void fail_broken_off();

}  // namespace hutch::client
