#include "vmm/x86/msrs.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "vmm/x86/cpu_features.h"

namespace hutch::vmm {
namespace {

constexpr uint32_t kTscDeadline = 0x6e0;
constexpr uint32_t kFirstAmdCounter = 0xc0010000;
constexpr uint32_t kLastAmdCounter = 0xc0010007;

struct KnownMsr {
  uint32_t index = 0;
  // A guest has it with any one of these features, or always if none is named.
  std::array<std::string_view, 6> features{};
};

// The TSC is saved apart, and EFER, the APIC's base and the FS and GS bases are special registers.
constexpr auto kKnownMsrs = std::to_array<KnownMsr>({
    {0x174},                            // IA32_SYSENTER_CS
    {0x175},                            // IA32_SYSENTER_ESP
    {0x176},                            // IA32_SYSENTER_EIP
    {0xc0000081},                       // STAR
    {0xc0000082},                       // LSTAR
    {0xc0000083},                       // CSTAR
    {0xc0000084},                       // SFMASK
    {0xc0000102},                       // KERNEL_GS_BASE
    {0xc0000103, {"rdtscp", "rdpid"}},  // TSC_AUX
    {0x277},                            // IA32_PAT
    {0x2ff},                            // IA32_MTRR_DEF_TYPE, the only MTRR that is ever set
    {0x8b},                             // The microcode's revision
    {0xce},                             // PLATFORM_INFO
    {0x140},                            // MISC_FEATURES_ENABLES
    {0x17a},                            // IA32_MCG_STATUS
    {0x1a0},                            // IA32_MISC_ENABLE
    {0xc0010015},                       // AMD's HWCR
    {0x3b, {"tsc_adjust"}},             // IA32_TSC_ADJUST
    {0x10a, {"arch_capabilities"}},     // IA32_ARCH_CAPABILITIES
    // IA32_SPEC_CTRL
    {0x48, {"spec_ctrl", "intel_stibp", "spec_ctrl_ssbd", "amd_ibrs", "amd_stibp", "amd_ssbd"}},
    {0xc001011f, {"virt_ssbd"}},         // AMD's VIRT_SPEC_CTRL
    {0xe1, {"waitpkg"}},                 // IA32_UMWAIT_CONTROL
    {0x122, {"hle", "rtm"}},             // IA32_TSX_CTRL, which KVM sets itself if TSX is hidden
    {0xd90, {"mpx"}},                    // IA32_BNDCFGS
    {0x4b564d01, {"kvmclock"}},          // KVM_SYSTEM_TIME_NEW
    {0x4b564d00, {"kvmclock"}},          // KVM_WALL_CLOCK_NEW
    {0x4b564d03, {"kvm_steal_time"}},    // KVM_STEAL_TIME
    {0x4b564d04, {"kvm_pv_eoi"}},        // KVM_PV_EOI_EN
    {0x4b564d05, {"kvm_poll_control"}},  // KVM_POLL_CONTROL
    {kTscDeadline},                      // Last, because writing it starts the timer.
});

bool is_amd_counter(uint32_t index) {
  return index >= kFirstAmdCounter && index <= kLastAmdCounter;
}

// KVM stops at the first MSR that it refuses (__msr_io()). Returns how many came before that one.
size_t transfer_msrs(const Vcpu& vcpu, unsigned long request, std::span<Msr> msrs) {
  WithEntries<kvm_msrs, kvm_msr_entry> list(msrs.size());
  list.header()->nmsrs = msrs.size();
  std::ranges::transform(msrs, list.entries().begin(), [](const Msr& msr) {
    return kvm_msr_entry{.index = msr.index, .data = msr.value};
  });
  const size_t count = kvm_call(vcpu.fd(), request, list.header(), "reach a vCPU's MSRs");
  for (size_t position = 0; position < count; ++position) {
    msrs[position].value = list.entries()[position].data;
  }
  return count;
}

}  // namespace

std::vector<Msr> read_msrs(const Vcpu& vcpu, std::span<const uint32_t> indices) {
  std::vector<Msr> msrs;
  for (const uint32_t index : indices) {
    msrs.push_back({.index = index});
  }
  size_t done = transfer_msrs(vcpu, KVM_GET_MSRS, msrs);
  while (done < msrs.size()) {
    msrs.erase(msrs.begin() + static_cast<ptrdiff_t>(done));
    done += transfer_msrs(vcpu, KVM_GET_MSRS, std::span(msrs).subspan(done));
  }
  return msrs;
}

void write_msrs(const Vcpu& vcpu, std::span<const Msr> msrs) {
  std::vector<Msr> copy(msrs.begin(), msrs.end());
  std::span<Msr> rest = copy;
  while (!rest.empty()) {
    rest = rest.subspan(transfer_msrs(vcpu, KVM_SET_MSRS, rest));
    if (rest.empty()) {
      break;
    }
    // KVM lets some MSRs be read, as zeros, that it refuses to write when their feature is off.
    if (rest.front().value != 0) {
      fail(ErrorCode::kCpuMismatch, "this host's KVM refuses the value {:#x} for MSR {:#x}",
           rest.front().value, rest.front().index);
    }
    rest = rest.subspan(1);
  }
}

std::vector<uint32_t> msrs_of_new_guest(const CpuidTable& cpuid) {
  const std::vector<std::string_view> present = feature_names(cpuid);
  std::vector<uint32_t> indices;
  for (const auto& [index, features] : kKnownMsrs) {
    if (features.front().empty() ||
        std::ranges::find_first_of(present, features) != present.end()) {
      indices.push_back(index);
    }
  }
  return indices;
}

std::vector<Msr> msrs_to_restore(std::span<const Msr> saved, const CpuidTable& cpuid) {
  const std::vector<uint32_t> known = msrs_of_new_guest(cpuid);
  std::vector<Msr> msrs;
  for (Msr msr : saved) {
    // If the timer expires between KVM_GET_LAPIC and KVM_GET_MSRS, the saved APIC has no interrupt
    // and the saved MSR has no deadline (Linux commit e800decd9c0a), so the guest would wait for
    // ever. A deadline in the past fires once, which is harmless if the guest had set none.
    if (msr.index == kTscDeadline && msr.value == 0) {
      msr.value = 1;
    }
    if (std::ranges::count(known, msr.index) != 0 || is_amd_counter(msr.index)) {
      msrs.push_back(msr);
    }
  }
  return msrs;
}

bool includes_performance_counters(std::span<const uint32_t> msrs) {
  return std::ranges::any_of(msrs, is_amd_counter);
}

}  // namespace hutch::vmm
