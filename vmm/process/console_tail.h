#pragma once

#include <mutex>
#include <string>

#include "base/bytes.h"

namespace hutch::vmm {

// The last of what the guest wrote to its console, kept for when something fails. Any thread may
// use it. append() is called under Serial's lock, and no lock is taken under this class's own.
class ConsoleTail {
 public:
  void append(Bytes bytes) {
    const std::lock_guard lock(mutex_);
    text_ += to_string_view(bytes);
    if (text_.size() > 2 * kKeptSize) {
      text_.erase(0, text_.size() - kKeptSize);
    }
  }

  std::string text() {
    const std::lock_guard lock(mutex_);
    return text_;
  }

 private:
  static constexpr size_t kKeptSize = 16384;

  std::mutex mutex_;
  std::string text_;
};

}  // namespace hutch::vmm
