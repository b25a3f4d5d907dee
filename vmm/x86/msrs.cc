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

}  // namespace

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
    // A timer that expires after the APIC is saved and before the MSRs are leaves no interrupt in
    // the one and no deadline in the other (Linux commit e800decd9c0a). A deadline in the past
    // fires once, which does no harm to a guest that had set none.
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
