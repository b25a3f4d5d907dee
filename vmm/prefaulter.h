#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "vmm/kvm/vcpu.h"
#include "vmm/working_set.h"

namespace hutch::vmm {

// Maps a working set on a thread of its own, ahead of the guest. Each page that the guest faults in
// costs an exit, and those exits take most of the time from a restore to a command's result.
class Prefaulter {
 public:
  // Begins by copying the pages that will be written. That is cheapest before anything maps them
  // for reading, since replacing a mapped page interrupts the vCPUs and restarts their faults.
  Prefaulter(const GuestMemory& memory, WorkingSet working_set);

  const WorkingSet& working_set() const { return runs_; }
  bool has_work() const { return !runs_.empty(); }

  // Lets the thread go on to map all the pages. KVM fills its own page tables only through a vCPU
  // that is not running, so `spare` is a vCPU that the guest does not know of. Without a spare,
  // only the host's page tables are filled.
  void proceed(std::optional<Vcpu> spare);

  // Both wait for the thread to end. give_up() first tells it to skip the remaining pages.
  void join() { thread_.join(); }
  void give_up() { thread_ = {}; }

 private:
  void work(const std::stop_token& stop);
  void populate(const TouchedRun& run, int advice) const;

  const GuestMemory& memory_;
  const WorkingSet runs_;
  std::mutex mutex_;  // Guards may_proceed_, and the handing over of spare_.
  std::condition_variable_any changed_;
  bool may_proceed_ = false;
  std::optional<Vcpu> spare_;
  std::jthread thread_;
};

}  // namespace hutch::vmm
