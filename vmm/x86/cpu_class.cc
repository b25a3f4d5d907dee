#include "vmm/x86/cpu_class.h"

#include <array>

#include "vmm/x86/cpu_features.h"
#include "vmm/x86/cpuid.h"

namespace hutch::vmm {
namespace {

using Entry = kvm_cpuid_entry2;

constexpr CpuidWord kModel{0x1, 0, &Entry::eax};

// Hosts of one kind measure slightly different frequencies, and CPUs come in steps of 100 MHz.
constexpr uint32_t kTscStepKilohertz = 50'000;

struct FirstReleaseWord {
  CpuidWord place;
  // The bits that guests saw with no baseline, and at x86-64-v2, v3 and v4.
  std::array<uint32_t, 4> visible{};
  uint32_t always_set = 0;
};

constexpr auto kFirstReleaseWords = std::to_array<FirstReleaseWord>({
    {{0x1, 0, &Entry::ecx}, {0xffff7fdf, 0x83b82203, 0xb7f83203, 0xb7f83203}, 0x81000000},
    {{0x1, 0, &Entry::edx}, {0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff}},
    {{0x7, 0, &Entry::ebx}, {0xffffffff, 0x00100080, 0x001001a8, 0xd01301a8}},
    {{0x7, 0, &Entry::ecx}, {0xffffffff, 0x00000000, 0x00000000, 0x00000000}},
    {{0x7, 0, &Entry::edx}, {0xffffffff, 0xfc000400, 0xfc000400, 0xfc000400}},
    {{0x7, 1, &Entry::eax}, {0xffffffff, 0x00000000, 0x00000000, 0x00000000}},
    {{0xd, 0, &Entry::eax}, {0xffffffff, 0x00000003, 0x00000007, 0x000000e7}},
    {{0xd, 1, &Entry::eax}, {0xffffffff, 0x00000000, 0x00000000, 0x00000000}},
    {{0xd, 1, &Entry::ecx}, {0xffffffff, 0x00000000, 0x00000000, 0x00000000}},
    {{0x40000001, 0, &Entry::eax}, {0xffffbbef, 0xffffbbef, 0xffffbbef, 0xffffbbef}},
    {{0x80000001, 0, &Entry::ecx}, {0xff7ffffb, 0x00400001, 0x00400021, 0x00400021}},
    {{0x80000001, 0, &Entry::edx}, {0xffffffff, 0xfbffffff, 0xfbffffff, 0xfbffffff}},
});
constexpr uint32_t kFirstReleaseCommonModel = 0xf61;

}  // namespace

std::string cpu_class(const CpuidTable& offered, uint32_t fixed_tsc_kilohertz) {
  const uint32_t tsc_steps = (fixed_tsc_kilohertz + kTscStepKilohertz / 2) / kTscStepKilohertz;
  std::string text = fmt::format("{}-{:x}-{}", cpu_vendor(offered), kModel.in(offered), tsc_steps);
  for (const FeatureWord& word : feature_words()) {
    if (word.is_needed) {
      text += fmt::format("-{:x}", word.place.in(offered));
    }
  }
  return text;
}

std::string first_release_cpu_class(const CpuidTable& supported, uint8_t level) {
  const uint32_t model = level == 0 ? kModel.in(supported) : kFirstReleaseCommonModel;
  std::string text = fmt::format("{}-{:x}", cpu_vendor(supported), model);
  for (const auto& [place, visible, always_set] : kFirstReleaseWords) {
    const uint32_t bits = place.in(supported)&visible.at(level == 0 ? 0 : level - 1);
    text += fmt::format("-{:x}", bits | always_set);
  }
  return text;
}

uint32_t fixed_tsc_kilohertz(const Kvm& kvm, Fd& vm) {
  if (kvm_call(kvm.fd(), KVM_CHECK_EXTENSION, KVM_CAP_TSC_CONTROL, "ask KVM about the TSC") != 0) {
    return 0;
  }
  vm.reset(kvm_call(kvm.fd(), KVM_CREATE_VM, 0, "create a virtual machine"));
  return kvm_call(vm.get(), KVM_GET_TSC_KHZ, 0, "read the TSC's frequency");
}

}  // namespace hutch::vmm
