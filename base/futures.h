#pragma once

#include <future>

namespace hutch {

// Whether the future has its result. Does not block.
inline bool is_ready(const std::future<void>& future) {
  return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace hutch
