#pragma once

#include <algorithm>
#include <vector>

#include "base/file.h"

namespace hutch {

// Counts the threads that began after it was made. Two totals would not tell that: a thread that an
// earlier test has joined stays listed until the kernel has released it.
class NewThreads {
 public:
  size_t count() const {
    return std::ranges::count_if(list_folder(kThreads), [this](const Path& thread) {
      return std::ranges::find(earlier_, thread) == earlier_.end();
    });
  }

 private:
  static constexpr const char* kThreads = "/proc/self/task";

  std::vector<Path> earlier_ = list_folder(kThreads);
};

}  // namespace hutch
