#pragma once

#include <memory>
#include <string>

#include "client/answer.h"

namespace hutch::client {

// Reads an answer that has one event to a line. For one thread at a time.
class EventStream {
 public:
  // `subject` completes "the answer broke off before ... ended".
  EventStream(std::unique_ptr<http::Call> call, std::string subject)
      : call_(std::move(call)), subject_(std::move(subject)) {}

  // Throws the problem of an error event.
  Json next();
  // After the last event: reads to the end, so that the connection can carry the next call.
  void finish();

 private:
  std::unique_ptr<http::Call> call_;
  std::string subject_;
  std::string received_;
};

}  // namespace hutch::client
