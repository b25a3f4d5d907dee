#pragma once

#include <optional>
#include <thread>

#include "vmm/kvm/vcpu.h"
#include "vmm/working_set.h"

namespace hutch::vmm {

// Maps a working set on a thread of its own, ahead of the guest. A page that the guest has to ask
// for costs an exit, and those exits are most of the time from a restore to a command's result.
class Prefaulter {
 public:
  // KVM fills its own page tables only through a vCPU that is not running, so `spare` is one that
  // the guest does not know of. Without it only the host's tables are filled.
  Prefaulter(const GuestMemory& memory, WorkingSet working_set, std::optional<Vcpu> spare);

  // Returns once it has finished, or with give_up() at once.
  void join() { thread_.join(); }
  void give_up() { thread_ = {}; }

 private:
  void map(const TouchedRun& run) const;

  const GuestMemory& memory_;
  std::optional<Vcpu> spare_;
  std::jthread thread_;
};

}  // namespace hutch::vmm
