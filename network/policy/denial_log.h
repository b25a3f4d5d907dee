#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "hutch/network.h"

namespace hutch::network {

// The latest distinct denials of one sandbox. Safe from many threads.
class DenialLog {
 public:
  static constexpr size_t kCapacity = 256;

  using Observer = std::function<void(const Denial&)>;

  // See SandboxHooks::on_denial. The old observer is not called after this returns.
  void set_observer(Observer observer);
  void add(Denial denial);

  // The latest last.
  std::vector<Denial> list() const;

 private:
  struct Entry {
    Denial denial;
    std::chrono::steady_clock::time_point observed;
  };

  // It is held while the observer runs.
  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  Observer observer_;
};

}  // namespace hutch::network
