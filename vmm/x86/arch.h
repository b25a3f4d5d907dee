#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/guest_memory.h"
#include "vmm/kvm/raw.h"
#include "vmm/kvm/vcpu.h"
#include "vmm/machine_spec.h"
#include "vmm/x86/cpu_features.h"
#include "vmm/x86/tsc.h"
#include "vmm/x86/vcpu_state.h"
#include "vmm/x86/vm_state.h"

// The rest of vmm/ reaches x86 through five headers: this one, layout.h for addresses and pins,
// exits.h for port I/O, acpi.h for a power-off, and allowed_ioctls.h for the seccomp filter.

namespace hutch::vmm {

// The saved state of the vCPUs, interrupt controllers and clocks. Outside x86/ it is opaque: it is
// only encoded, decoded and handed back to Arch.
struct ArchState {
  std::vector<Raw<kvm_cpuid_entry2>> cpuid;
  TscState tsc;
  std::vector<VcpuState> vcpus;
  VmState vm;

  size_t vcpu_count() const { return vcpus.size(); }
  CpuidTable cpuid_table() const;

  static void fields(auto& self, auto& codec) { codec(self.cpuid, self.tsc, self.vcpus, self.vm); }
};

// Where `ram` lies in the guest's address space: below the hole for devices, and the rest above.
std::vector<GuestMemory::Region> ram_regions(MutableBytes ram);

// Boots, saves and restores all of a machine that depends on its architecture.
class Arch {
 public:
  // Creates the interrupt controllers. KVM refuses that once there is a vCPU (kvm_arch_vm_ioctl()),
  // and refuses an irqfd until it is done (kvm_irqfd_assign()).
  Arch(const Kvm& kvm, const Vm& vm);

  // Loads the kernel of `spec.boot`, and returns vCPUs that are ready to run it.
  std::vector<Vcpu> boot(const MachineSpec& spec, const GuestMemory& memory);

  // A restore takes these steps in order, with a `state` that has at least one vCPU.
  //
  // 1. Creates blank vCPUs. Throws kCpuMismatch if the host lacks a feature that the guest had.
  std::vector<Vcpu> create_vcpus_for(const ArchState& state);
  // 2. Optionally creates one more vCPU, which the guest never learns of, for the Prefaulter.
  Vcpu create_spare_vcpu(const ArchState& state) const;
  // 3. Restores the TSC. Pass the spare too: KVM keeps kvmclock stable only while every vCPU has
  //    the same TSC (pvclock_update_vm_gtod_copy()).
  void restore_cpu_clock(const ArchState& state, std::span<const Vcpu> vcpus);
  // 4. Restores the guest's own vCPUs, and then the interrupt controllers and kvmclock.
  void restore(const ArchState& state, std::span<const Vcpu> vcpus) const;

  // Whether the guest was restored to a TSC of another frequency than the one it was told.
  bool tsc_drifts() const { return tsc_drifts_; }

  // These two need the vCPUs to be stopped.
  static void tell_guest_of_pause(std::span<const Vcpu> vcpus);
  ArchState save(std::span<const Vcpu> vcpus) const;

 private:
  std::vector<Vcpu> create_vcpus(uint32_t count) const;
  Vcpu create_vcpu(uint32_t index, const CpuidTable& cpuid) const;

  const Kvm& kvm_;
  const Vm& vm_;

  // What the guest was told of its CPU when it booted, and the MSRs that go with those features.
  CpuidTable cpuid_;
  std::vector<uint32_t> msrs_;
  uint32_t tsc_kilohertz_ = 0;
  bool tsc_drifts_ = false;
};

}  // namespace hutch::vmm
