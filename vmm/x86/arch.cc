#include "vmm/x86/arch.h"

#include <algorithm>

#include "vmm/x86/cpuid.h"
#include "vmm/x86/layout.h"
#include "vmm/x86/linux.h"
#include "vmm/x86/long_mode.h"
#include "vmm/x86/msrs.h"

namespace hutch::vmm {
namespace {

// CPUID alone does not hide AMD's four oldest counters. KVM takes this request only before the
// first vCPU is created (kvm_vm_ioctl_enable_cap()).
void disable_performance_counters(const Vm& vm) {
  // Where KVM lacks the capability, it has no PMU to offer.
  if ((vm.capability(KVM_CAP_PMU_CAPABILITY) & KVM_PMU_CAP_DISABLE) != 0) {
    const kvm_enable_cap request{.cap = KVM_CAP_PMU_CAPABILITY, .args = {KVM_PMU_CAP_DISABLE}};
    kvm_call(vm.fd(), KVM_ENABLE_CAP, &request, "turn off the guest's performance counters");
  }
}

}  // namespace

CpuidTable ArchState::cpuid_table() const {
  CpuidTable table;
  for (const Raw<kvm_cpuid_entry2>& entry : cpuid) {
    table.push_back(entry.value);
  }
  return table;
}

std::vector<GuestMemory::Region> ram_regions(MutableBytes ram) {
  const size_t low_size = std::min(ram.size(), to_number(kHoleStart));
  std::vector<GuestMemory::Region> regions{{GuestAddress{0}, ram.first(low_size)}};
  if (low_size < ram.size()) {
    regions.push_back({kHoleEnd, ram.subspan(low_size)});
  }
  return regions;
}

Arch::Arch(const Kvm& kvm, const Vm& vm) : kvm_(kvm), vm_(vm) {
  kvm_call(vm.fd(), KVM_SET_TSS_ADDR, to_number(kKvmTss), "place KVM's task state segment");
  kvm_call(vm.fd(), KVM_CREATE_IRQCHIP, 0, "create the interrupt controllers");
}

Vcpu Arch::create_vcpu(uint32_t index, const CpuidTable& cpuid) const {
  Vcpu vcpu(kvm_, vm_, index);
  set_cpuid(vcpu, cpuid);
  return vcpu;
}

std::vector<Vcpu> Arch::create_vcpus(uint32_t count) const {
  if (!includes_performance_counters(msrs_)) {
    disable_performance_counters(vm_);
  }
  std::vector<Vcpu> vcpus;
  vcpus.reserve(count);
  for (uint32_t index = 0; index < count; ++index) {
    vcpus.push_back(create_vcpu(index, with_topology(cpuid_, index, count)));
  }
  return vcpus;
}

std::vector<Vcpu> Arch::boot(const MachineSpec& spec, const GuestMemory& memory) {
  cpuid_ = guest_cpuid(supported_cpuid(kvm_), spec.boot.value().cpu_level);
  msrs_ = msrs_of_new_guest(cpuid_);
  std::vector<Vcpu> vcpus = create_vcpus(spec.vcpu_count);
  tsc_kilohertz_ = tsc_kilohertz(vcpus.front());

  const GuestAddress entry = load_linux(*spec.boot, spec.vcpu_count, memory, spec.is_bare());
  for (const Vcpu& vcpu : vcpus) {
    set_up_as_firmware(vcpu);
  }
  enter_long_mode(vcpus.front(), entry, memory);
  return vcpus;
}

std::vector<Vcpu> Arch::create_vcpus_for(const ArchState& state) {
  cpuid_ = state.cpuid_table();
  require_features(cpuid_, supported_cpuid(kvm_));
  for (const Msr& msr : msrs_to_restore(state.vcpus.front().msrs, cpuid_)) {
    msrs_.push_back(msr.index);
  }
  return create_vcpus(state.vcpu_count());
}

Vcpu Arch::create_spare_vcpu(const ArchState& state) const {
  const uint32_t count = state.vcpu_count();
  return create_vcpu(count, with_topology(cpuid_, 0, count));
}

void Arch::restore_cpu_clock(const ArchState& state, std::span<const Vcpu> vcpus) {
  restore_tsc(vm_, vcpus, state.tsc);
  tsc_kilohertz_ = state.tsc.kilohertz;
  tsc_drifts_ = vmm::tsc_drifts(tsc_kilohertz_, tsc_kilohertz(vcpus.front()));
}

void Arch::restore(const ArchState& state, std::span<const Vcpu> vcpus) const {
  for (size_t index = 0; index < vcpus.size(); ++index) {
    restore_vcpu(vm_, vcpus[index], state.vcpus[index], cpuid_);
  }
  restore_vm(vm_, state.vm);
}

// The guest then resets its watchdogs, which would take the gap in time for a hang
// (pvclock_touch_watchdogs()). The call fails, harmlessly, if the guest has not enabled kvmclock
// (kvm_set_guest_paused()).
void Arch::tell_guest_of_pause(std::span<const Vcpu> vcpus) {
  for (const Vcpu& vcpu : vcpus) {
    ::ioctl(vcpu.fd(), KVM_KVMCLOCK_CTRL, 0);
  }
}

ArchState Arch::save(std::span<const Vcpu> vcpus) const {
  ArchState state;
  for (const kvm_cpuid_entry2& entry : cpuid_) {
    state.cpuid.push_back({entry});
  }
  for (const Vcpu& vcpu : vcpus) {
    state.vcpus.push_back(save_vcpu(vm_, vcpu, msrs_));
  }
  state.tsc = {.kilohertz = tsc_kilohertz_, .value = read_tsc(vcpus.front())};
  state.vm = save_vm(vm_);
  return state;
}

}  // namespace hutch::vmm
