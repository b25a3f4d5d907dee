#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "http/client.h"

namespace hutch::client {

// Makes a call, and returns it once the head of a success has come. A call that is refused with
// Retry-After is made again for up to a minute. Any other refusal is thrown.
std::unique_ptr<http::Call> until_accepted(
    const std::stop_token& stop, const std::function<std::unique_ptr<http::Call>()>& attempt,
    const std::function<bool()>& can_repeat = [] { return true; });

}  // namespace hutch::client
