#include "vmm/kvm/vcpu_state.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace hutch::vmm {
namespace {

constexpr uint32_t kMsrTsc = 0x10;
constexpr uint32_t kMsrDebugControl = 0x1d9;
constexpr uint32_t kMsrTscDeadline = 0x6e0;
constexpr uint32_t kMsrMtrrDefaultType = 0x2ff;

bool belongs_to_hidden_feature(uint32_t msr) {
  const bool is_vmx = msr >= 0x480 && msr <= 0x493;
  const bool is_hyper_v = msr >= 0x40000000 && msr <= 0x400001ff;
  // It serves only branch tracing, and on AMD each write of it puts a line in the host's log.
  return is_vmx || is_hyper_v || msr == kMsrDebugControl;
}

std::vector<uint32_t> msrs_to_save(const Kvm& kvm) {
  std::vector<uint32_t> indices = kvm.msr_indices();
  std::erase_if(indices, [](uint32_t msr) {
    return msr == kMsrTsc || msr == kMsrTscDeadline || belongs_to_hidden_feature(msr);
  });
  // KVM does not list the MTRRs, and this is the only one that is ever set.
  indices.push_back(kMsrMtrrDefaultType);
  // Last, because writing it starts the timer.
  indices.push_back(kMsrTscDeadline);
  return indices;
}

// KVM reads and writes this many bytes, whatever the size of struct kvm_xsave.
size_t xsave_size(const Vm& vm) {
  return std::max<size_t>(vm.capability(KVM_CAP_XSAVE2), sizeof(kvm_xsave));
}

uint64_t read_tsc(const Vcpu& vcpu) {
  return vcpu.read_msrs(std::array{kMsrTsc}).at(0).value;
}

uint32_t tsc_kilohertz(const Vcpu& vcpu) {
  return kvm_call(vcpu.fd(), KVM_GET_TSC_KHZ, 0, "read the TSC's frequency");
}

void transfer_tsc_offset(const Vcpu& vcpu, unsigned long request, uint64_t& offset) {
  const kvm_device_attr attribute{.group = KVM_VCPU_TSC_CTRL,
                                  .attr = KVM_VCPU_TSC_OFFSET,
                                  .addr = reinterpret_cast<uintptr_t>(&offset)};
  kvm_call(vcpu.fd(), request, &attribute, "reach a vCPU's TSC offset");
}

void restore_tsc_frequency(const Vm& vm, std::span<const Vcpu> vcpus, uint32_t wanted) {
  const uint32_t native = tsc_kilohertz(vcpus.front());
  if (native == wanted) {
    return;
  }
  if (vm.capability(KVM_CAP_TSC_CONTROL) != 0) {
    for (const Vcpu& vcpu : vcpus) {
      kvm_call(vcpu.fd(), KVM_SET_TSC_KHZ, wanted, "set the TSC's frequency");
    }
    return;
  }
  // A host measures its TSC anew at each boot, and gets a slightly different answer.
  if (std::abs(int64_t{native} - int64_t{wanted}) > native / 100) {
    fail(ErrorCode::kCpuMismatch,
         "it was saved with a TSC of {} kHz, and this host's runs at {} kHz and cannot be scaled",
         wanted, native);
  }
}

}  // namespace

VcpuState save_vcpu(const Kvm& kvm, const Vm& vm, const Vcpu& vcpu) {
  const int fd = vcpu.fd();
  VcpuState state;
  // Reading the run state accepts pending INITs and SIPIs, which changes registers, so it is first.
  kvm_call(fd, KVM_GET_MP_STATE, &state.mp_state.value, "save a vCPU's run state");
  kvm_call(fd, KVM_GET_REGS, &state.registers.value, "save a vCPU's registers");
  kvm_call(fd, KVM_GET_SREGS, &state.special_registers.value, "save a vCPU's special registers");
  state.xsave.resize(xsave_size(vm));
  kvm_call(fd, KVM_GET_XSAVE2, state.xsave.data(), "save a vCPU's vector registers");
  kvm_call(fd, KVM_GET_XCRS, &state.xcrs.value, "save a vCPU's extended control registers");
  kvm_call(fd, KVM_GET_DEBUGREGS, &state.debug_registers.value, "save a vCPU's debug registers");
  kvm_call(fd, KVM_GET_LAPIC, &state.local_apic.value, "save a vCPU's local APIC");
  state.msrs = vcpu.read_msrs(msrs_to_save(kvm));
  // Any of the calls above may leave an event pending.
  kvm_call(fd, KVM_GET_VCPU_EVENTS, &state.events.value, "save a vCPU's pending events");
  return state;
}

void restore_vcpu(const Vm& vm, const Vcpu& vcpu, const VcpuState& state) {
  const int fd = vcpu.fd();
  kvm_call(fd, KVM_SET_MP_STATE, &state.mp_state.value, "restore a vCPU's run state");
  // This clears pending exceptions, so it comes before the events.
  kvm_call(fd, KVM_SET_REGS, &state.registers.value, "restore a vCPU's registers");
  // These hold the APIC's base and mode, so they come before the APIC.
  kvm_call(fd, KVM_SET_SREGS, &state.special_registers.value, "restore a vCPU's special registers");
  std::string xsave = state.xsave;
  xsave.resize(xsave_size(vm));
  kvm_call(fd, KVM_SET_XSAVE, xsave.data(), "restore a vCPU's vector registers");
  kvm_call(fd, KVM_SET_XCRS, &state.xcrs.value, "restore a vCPU's extended control registers");
  kvm_call(fd, KVM_SET_DEBUGREGS, &state.debug_registers.value, "restore a vCPU's debug registers");
  // KVM ignores a deadline unless the APIC's timer is in deadline mode already.
  kvm_call(fd, KVM_SET_LAPIC, &state.local_apic.value, "restore a vCPU's local APIC");
  vcpu.write_msrs(state.msrs);
  kvm_call(fd, KVM_SET_VCPU_EVENTS, &state.events.value, "restore a vCPU's pending events");
}

TscState save_tsc(const Vcpu& vcpu) {
  return {.kilohertz = tsc_kilohertz(vcpu), .value = read_tsc(vcpu)};
}

void restore_tsc(const Vm& vm, std::span<const Vcpu> vcpus, const TscState& state) {
  restore_tsc_frequency(vm, vcpus, state.kilohertz);

  // Writing the MSR would leave it to KVM's guesswork whether the vCPUs agree, and older kernels
  // ignore a value within a second of the present one. One offset for all is exact.
  uint64_t offset = 0;
  transfer_tsc_offset(vcpus.front(), KVM_GET_DEVICE_ATTR, offset);
  offset += state.value - read_tsc(vcpus.front());
  for (const Vcpu& vcpu : vcpus) {
    transfer_tsc_offset(vcpu, KVM_SET_DEVICE_ATTR, offset);
  }
}

}  // namespace hutch::vmm
