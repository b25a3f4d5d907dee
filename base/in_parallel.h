#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <vector>

namespace hutch {

// Calls `task` with each index below `count`, on up to `threads` threads. After a task throws, no
// more are started, and the error is rethrown once the running tasks have returned.
inline void in_parallel(uint32_t count, uint32_t threads,
                        const std::function<void(uint32_t)>& task) {
  std::atomic<uint32_t> next = 0;
  const auto work = [&] {
    try {
      for (uint32_t index = next++; index < count; index = next++) {
        task(index);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(count, threads)) {
    helpers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& helper : helpers) {
    helper.get();
  }
}

}  // namespace hutch
