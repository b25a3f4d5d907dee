#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/io.h"

namespace hutch {

class ManagedSandbox;
struct FleetParts;

// A running sandbox, while memory is short.
struct MemoryUser {
  std::string id;
  uint64_t memory = 0;
  // Since the shortage began.
  uint64_t growth = 0;
};

// Whom to pause: the largest, until they free `missing` bytes. Until the host `is_below_floor`, the
// shortage is only foreseen, and counts only if it is sandboxes that grow. After that those that
// still grow go too, since a pause takes time in which they could use up what is left.
std::vector<MemoryUser> choose_to_pause(std::vector<MemoryUser> users, int64_t missing,
                                        bool is_below_floor);

// Pauses sandboxes before they use up the memory of the host, or of a cgroup above them, where the
// kernel would stall everything and then kill one. Its thread waits for no disk and no sandbox.
class MemoryGuard {
 public:
  explicit MemoryGuard(FleetParts& parts);

 private:
  struct Sample {
    Deadline time;
    int64_t margin;
  };
  struct Pause {
    // What it is still expected to free.
    uint64_t memory;
    std::future<void> work;
    Deadline forget_at = kNoDeadline;
  };

  void run(const std::stop_token& stop);
  // Returns how long to wait before the next look.
  Clock::duration look();
  void follow_pauses(Deadline now);
  void relieve(int64_t missing, int64_t margin);

  FleetParts& parts_;
  // Those of the last second.
  std::deque<Sample> samples_;
  // By sandbox.
  std::map<std::string, uint64_t> memory_before_shortage_;
  std::map<std::string, Pause> pauses_;
  std::jthread thread_;
};

// Wakes those that were paused for memory and that there is room for, the longest waiting first.
void wake_after_shortage(FleetParts& parts);

}  // namespace hutch
