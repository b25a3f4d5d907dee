#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "hutch/network.h"

namespace hutch::network {

// The latest distinct denials of one sandbox. Safe from many threads.
class DenialLog {
 public:
  static constexpr size_t kCapacity = 256;

  void add(Denial denial);

  // The latest last.
  std::vector<Denial> list() const;

 private:
  mutable std::mutex mutex_;
  std::deque<Denial> denials_;
};

}  // namespace hutch::network
