#pragma once

#include <future>

namespace hutch {

// Does not wait.
inline bool is_ready(const std::future<void>& future) {
  return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace hutch
