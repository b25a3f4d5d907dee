#pragma once

#include <cerrno>
#include <concepts>
#include <string_view>
#include <utility>

#include "base/format.h"
#include "hutch/error.h"

namespace hutch {

// The code that an errno value stands for, such as kNoSpace for ENOSPC.
ErrorCode error_code_of_errno(int error_number);

template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(code, fmt::format(message, std::forward<Args>(args)...));
}

// For a host that lacks something. Throws kUnsupported with "CAUSE. REMEDY". `cause` must be one
// sentence, because `hutch doctor` splits the message at the first full stop.
[[noreturn]] void fail_on_host(std::string_view cause, std::string_view remedy);

// Throws "cannot ACTION: REASON".
[[noreturn]] void fail_errno(int error_number, std::string_view action);

// Passes on the result of a system call, or throws if it is negative:
//   Fd file(check(::open(path, O_RDONLY), "open {}", path));
template <std::signed_integral Result, typename... Args>
Result check(Result result, fmt::format_string<Args...> action, Args&&... args) {
  if (result < 0) {
    const int error_number = errno;
    fail_errno(error_number, fmt::format(action, std::forward<Args>(args)...));
  }
  return result;
}

// Repeats a system call for as long as a signal interrupts it.
template <std::invocable Call>
auto retry_interrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) {
    result = call();
  }
  return result;
}

}  // namespace hutch
