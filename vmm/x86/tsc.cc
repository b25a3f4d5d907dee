#include "vmm/x86/tsc.h"

#include <array>
#include <cstdlib>

#include "vmm/x86/msrs.h"

namespace hutch::vmm {
namespace {

constexpr uint32_t kMsrTsc = 0x10;

// KVM's own tsc_tolerance_ppm. A host measures its TSC's frequency at each boot, and the results
// differ by about this much.
constexpr int64_t kHarmlessPartsPerMillion = 250;
constexpr int64_t kMaxPartsPerMillion = 10'000;

void transfer_offset(const Vcpu& vcpu, unsigned long request, uint64_t& offset) {
  const kvm_device_attr attribute{.group = KVM_VCPU_TSC_CTRL,
                                  .attr = KVM_VCPU_TSC_OFFSET,
                                  .addr = reinterpret_cast<uintptr_t>(&offset)};
  kvm_call(vcpu.fd(), request, &attribute, "reach a vCPU's TSC offset");
}

}  // namespace

uint32_t tsc_kilohertz(const Vcpu& vcpu) {
  return kvm_call(vcpu.fd(), KVM_GET_TSC_KHZ, 0, "read the TSC's frequency");
}

uint64_t read_tsc(const Vcpu& vcpu) {
  return read_msrs(vcpu, std::array{kMsrTsc}).at(0).value;
}

void restore_tsc(const Vm& vm, std::span<const Vcpu> vcpus, const TscState& state) {
  if (tsc_kilohertz(vcpus.front()) != state.kilohertz && vm.capability(KVM_CAP_TSC_CONTROL) != 0) {
    for (const Vcpu& vcpu : vcpus) {
      kvm_call(vcpu.fd(), KVM_SET_TSC_KHZ, state.kilohertz, "set the TSC's frequency");
    }
  }

  // Set the offset, and not the MSR. From writes to the MSR, KVM guesses whether the vCPUs are
  // meant to agree, and older kernels ignore a value within a second of the present one
  // (kvm_synchronize_tsc()). Equal offsets always count as agreeing (kvm_arch_tsc_set_attr()).
  uint64_t offset = 0;
  transfer_offset(vcpus.front(), KVM_GET_DEVICE_ATTR, offset);
  offset += state.value - read_tsc(vcpus.front());
  for (const Vcpu& vcpu : vcpus) {
    transfer_offset(vcpu, KVM_SET_DEVICE_ATTR, offset);
  }
}

bool tsc_drifts(uint32_t told_kilohertz, uint32_t actual_kilohertz) {
  const auto is_off_by_more_than = [&](int64_t parts_per_million) {
    const int64_t difference = std::abs(int64_t{told_kilohertz} - actual_kilohertz);
    return difference * 1'000'000 > actual_kilohertz * parts_per_million;
  };
  if (is_off_by_more_than(kMaxPartsPerMillion)) {
    fail(ErrorCode::kCpuMismatch,
         "it was saved with a TSC of {} kHz, and this host's runs at {} kHz and cannot be scaled",
         told_kilohertz, actual_kilohertz);
  }
  return is_off_by_more_than(kHarmlessPartsPerMillion);
}

}  // namespace hutch::vmm
