#include "vmm/x86/vcpu_state.h"

#include <algorithm>

#include "vmm/x86/msrs.h"

namespace hutch::vmm {
namespace {

// KVM reads and writes this many bytes, whatever the size of struct kvm_xsave.
size_t xsave_size(const Vm& vm) {
  return std::max<size_t>(vm.capability(KVM_CAP_XSAVE2), sizeof(kvm_xsave));
}

}  // namespace

VcpuState save_vcpu(const Vm& vm, const Vcpu& vcpu, std::span<const uint32_t> msrs) {
  const int fd = vcpu.fd();
  VcpuState state;
  // KVM_GET_MP_STATE must come first. It accepts a pending INIT or SIPI (kvm_apic_accept_events()),
  // which changes the registers and the local APIC.
  kvm_call(fd, KVM_GET_MP_STATE, &state.mp_state.value, "save a vCPU's run state");
  kvm_call(fd, KVM_GET_REGS, &state.registers.value, "save a vCPU's registers");
  kvm_call(fd, KVM_GET_SREGS, &state.special_registers.value, "save a vCPU's special registers");
  state.xsave.resize(xsave_size(vm));
  kvm_call(fd, KVM_GET_XSAVE2, state.xsave.data(), "save a vCPU's vector registers");
  kvm_call(fd, KVM_GET_XCRS, &state.xcrs.value, "save a vCPU's extended control registers");
  kvm_call(fd, KVM_GET_DEBUGREGS, &state.debug_registers.value, "save a vCPU's debug registers");
  kvm_call(fd, KVM_GET_LAPIC, &state.local_apic.value, "save a vCPU's local APIC");
  state.msrs = read_msrs(vcpu, msrs);
  // KVM_GET_VCPU_EVENTS comes last, because the calls above may change which events are pending.
  kvm_call(fd, KVM_GET_VCPU_EVENTS, &state.events.value, "save a vCPU's pending events");
  return state;
}

void restore_vcpu(const Vm& vm, const Vcpu& vcpu, const VcpuState& state, const CpuidTable& cpuid) {
  const int fd = vcpu.fd();
  kvm_call(fd, KVM_SET_MP_STATE, &state.mp_state.value, "restore a vCPU's run state");
  // KVM_SET_REGS must come before KVM_SET_VCPU_EVENTS, because it clears a pending exception
  // (__set_regs()).
  kvm_call(fd, KVM_SET_REGS, &state.registers.value, "restore a vCPU's registers");
  // KVM_SET_SREGS must come before KVM_SET_LAPIC. It sets the APIC's base and x2APIC mode
  // (__set_sregs_common()), and that mode decides how KVM reads the saved APIC ID
  // (kvm_apic_state_fixup()).
  kvm_call(fd, KVM_SET_SREGS, &state.special_registers.value, "restore a vCPU's special registers");
  std::string xsave = state.xsave;
  xsave.resize(xsave_size(vm));
  kvm_call(fd, KVM_SET_XSAVE, xsave.data(), "restore a vCPU's vector registers");
  kvm_call(fd, KVM_SET_XCRS, &state.xcrs.value, "restore a vCPU's extended control registers");
  kvm_call(fd, KVM_SET_DEBUGREGS, &state.debug_registers.value, "restore a vCPU's debug registers");
  // KVM_SET_LAPIC must come before KVM_SET_MSRS. KVM drops a write to IA32_TSC_DEADLINE unless the
  // APIC's timer is already in deadline mode (kvm_set_lapic_tscdeadline_msr()).
  kvm_call(fd, KVM_SET_LAPIC, &state.local_apic.value, "restore a vCPU's local APIC");
  write_msrs(vcpu, msrs_to_restore(state.msrs, cpuid));
  kvm_call(fd, KVM_SET_VCPU_EVENTS, &state.events.value, "restore a vCPU's pending events");
}

}  // namespace hutch::vmm
