#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/mapping.h"
#include "vmm/kvm/vm.h"

namespace hutch::vmm {

// What a vCPU reaches when it leaves the guest. Called from every vCPU's thread.
class Bus {
 public:
  virtual ~Bus() = default;

  virtual void read_memory(GuestAddress address, MutableBytes data) = 0;
  virtual void write_memory(GuestAddress address, Bytes data) = 0;
  virtual uint8_t read_port(uint16_t port) = 0;
  virtual void write_port(uint16_t port, uint8_t value) = 0;
};

struct Msr {
  uint32_t index = 0;
  uint64_t value = 0;

  static void fields(auto& self, auto& codec) { codec(self.index, self.value); }
};

// One virtual CPU. Apart from request_exit(), it is used by one thread at a time.
class Vcpu {
 public:
  enum class Exit {
    kRequested,
    // A triple fault, which is how a guest with no firmware reboots.
    kReset,
  };

  Vcpu(const Kvm& kvm, const Vm& vm, uint32_t index, const CpuidTable& cpuid);

  int fd() const { return fd_.get(); }

  // Runs the guest. After kRequested no access is half done, so the state can be saved.
  Exit run(Bus& bus);

  // Makes run() return, once its thread is signalled too. It holds until cancel_exit().
  void request_exit();
  void cancel_exit();

  // Maps these pages into the guest, as far as KVM will. It needs kCanPreFaultMemory.
  void prefault(GuestAddress start, uint64_t size) const;

  // Leaves out those that this vCPU does not have.
  std::vector<Msr> read_msrs(std::span<const uint32_t> indices) const;
  void write_msrs(std::span<const Msr> msrs) const;

 private:
  kvm_run& shared() const { return *reinterpret_cast<kvm_run*>(shared_.bytes().data()); }
  void access_ports(Bus& bus) const;
  void access_memory(Bus& bus) const;
  // Goes as far as KVM will, and returns how many MSRs that was.
  size_t transfer_msrs(unsigned long request, std::span<Msr> msrs) const;

  Fd fd_;
  Mapping shared_;
};

}  // namespace hutch::vmm
