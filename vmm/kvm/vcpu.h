#pragma once

#include <cstdint>

#include "base/mapping.h"
#include "vmm/kvm/vm.h"

namespace hutch::vmm {

// The devices, as a vCPU reaches them on an exit. Called from every vCPU's thread.
class Bus {
 public:
  virtual ~Bus() = default;

  virtual void read_memory(GuestAddress address, MutableBytes data) = 0;
  virtual void write_memory(GuestAddress address, Bytes data) = 0;
  // For an exit that only this architecture has. `shared` is the vCPU's mapping, which starts with
  // its kvm_run. Returns false if the exit's reason is unknown.
  virtual bool handle_arch_exit(MutableBytes shared) = 0;
};

// One virtual CPU. Apart from request_exit(), it is used by one thread at a time.
class Vcpu {
 public:
  enum class Exit {
    kRequested,
    // A triple fault, which is how a guest with no firmware reboots.
    kReset,
  };

  Vcpu(const Kvm& kvm, const Vm& vm, uint32_t index);

  int fd() const { return fd_.get(); }

  // Runs the guest. After kRequested no access is half done, so the state can be saved.
  Exit run(Bus& bus);

  // Makes run() return. The caller must also signal the vCPU's thread, to bring it out of the
  // guest. The request holds until cancel_exit().
  void request_exit();
  void cancel_exit();

  // Maps these pages into the guest's page tables, ignoring failure. Needs kCanPreFaultMemory.
  void prefault(GuestAddress start, uint64_t size) const;

 private:
  kvm_run& shared() const { return *reinterpret_cast<kvm_run*>(shared_.bytes().data()); }
  void access_memory(Bus& bus) const;

  Fd fd_;
  Mapping shared_;
};

}  // namespace hutch::vmm
