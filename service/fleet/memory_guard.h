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
  // How much `memory` has grown since the shortage began.
  uint64_t growth = 0;
};

// Chooses the largest sandboxes, until their pauses would free `missing` bytes. Above the floor the
// shortage is only predicted, and nothing is chosen unless sandboxes are what is growing. Below the
// floor every growing sandbox is chosen too, since it could use up the rest while the others pause.
std::vector<MemoryUser> choose_to_pause(std::vector<MemoryUser> users, int64_t missing,
                                        bool is_below_floor);

// Pauses sandboxes before they use up the memory of the host, or of a cgroup above them, at which
// point the kernel would stall everything and then kill a monitor. The guard's thread alone uses
// its members. Each pause gets another thread, so that the guard waits for no disk and no sandbox.
class MemoryGuard {
 public:
  explicit MemoryGuard(FleetParts& parts);

 private:
  struct Sample {
    Deadline time;
    int64_t margin;
  };
  struct Pause {
    // The bytes that the pause is still expected to free.
    uint64_t memory;
    std::future<void> work;
    Deadline forget_at = kNoDeadline;
  };

  void run(const std::stop_token& stop);
  // Returns how long to wait before the next check.
  Clock::duration check_margin();
  void collect_finished_pauses(Deadline now);
  void start_pauses(int64_t missing, int64_t margin);

  FleetParts& parts_;
  // The samples of the last second.
  std::deque<Sample> samples_;
  // Both are keyed by the sandbox's id.
  std::map<std::string, uint64_t> memory_before_shortage_;
  std::map<std::string, Pause> pauses_;
  std::jthread thread_;
};

// Wakes the sandboxes that were paused for memory and that fit now, the longest waiting first.
void wake_after_shortage(FleetParts& parts);

}  // namespace hutch
