#include "vmm/kvm/cpuid.h"

#include <asm/kvm_para.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/codec.h"

// Leaves and bits are those of the Intel SDM, volume 2A, "CPUID", and the AMD APM, volume 3,
// appendix E.

namespace hutch::vmm {
namespace {

using Entry = kvm_cpuid_entry2;

constexpr uint32_t kVendor = 0x0;
constexpr uint32_t kFeatures = 0x1;
constexpr uint32_t kIntelCaches = 0x4;
constexpr uint32_t kExtendedFeatures = 0x7;
constexpr uint32_t kPerformanceCounters = 0xa;
constexpr uint32_t kTopology = 0xb;
constexpr uint32_t kXsave = 0xd;
constexpr uint32_t kTopologyV2 = 0x1f;
constexpr uint32_t kAmdFeatures = 0x80000001;
constexpr uint32_t kAmdSizes = 0x80000008;
constexpr uint32_t kAmdSvm = 0x8000000a;
constexpr uint32_t kAmdCaches = 0x8000001d;
constexpr uint32_t kAmdTopology = 0x8000001e;
constexpr uint32_t kAmdPerformanceCounters = 0x80000022;

struct FeatureWord {
  uint32_t leaf;
  uint32_t subleaf;
  uint32_t Entry::* word;
  std::string_view name;
};

// The words in which each bit is something that a guest may have come to rely on.
constexpr auto kFeatureWords = std::to_array<FeatureWord>({
    {kFeatures, 0, &Entry::ecx, "ecx"},
    {kFeatures, 0, &Entry::edx, "edx"},
    {kExtendedFeatures, 0, &Entry::ebx, "ebx"},
    {kExtendedFeatures, 0, &Entry::ecx, "ecx"},
    {kExtendedFeatures, 0, &Entry::edx, "edx"},
    {kExtendedFeatures, 1, &Entry::eax, "eax"},
    {kXsave, 0, &Entry::eax, "eax"},
    {kXsave, 1, &Entry::eax, "eax"},
    {kXsave, 1, &Entry::ecx, "ecx"},
    {KVM_CPUID_FEATURES, 0, &Entry::eax, "eax"},
    {kAmdFeatures, 0, &Entry::ecx, "ecx"},
    {kAmdFeatures, 0, &Entry::edx, "edx"},
});

constexpr uint32_t bit(int position) {
  return uint32_t{1} << position;
}

// Sets bits `high` down to `low`.
void set_bits(uint32_t& word, int high, int low, uint32_t value) {
  const uint32_t mask = (~uint32_t{0} >> (31 - high + low)) << low;
  word = (word & ~mask) | ((value << low) & mask);
}

Entry find(const CpuidTable& table, uint32_t leaf, uint32_t subleaf = 0) {
  const auto found = std::ranges::find_if(
      table, [&](const Entry& entry) { return entry.function == leaf && entry.index == subleaf; });
  return found == table.end() ? Entry{} : *found;
}

std::string vendor(const CpuidTable& table) {
  const Entry entry = find(table, kVendor);
  return encode(entry.ebx, entry.edx, entry.ecx);
}

void limit_features(Entry& entry) {
  switch (entry.function) {
    case kFeatures:
      entry.ebx &= 0xffff;               // The host's own topology.
      entry.ecx &= ~(bit(5) | bit(15));  // VMX, and the performance capabilities MSR.
      entry.ecx |= bit(24) | bit(31);    // The TSC deadline timer, and "under a hypervisor".
      break;
    case kAmdFeatures:
      entry.ecx &= ~(bit(2) | bit(23));  // SVM, and the core performance counters.
      break;
    case KVM_CPUID_FEATURES:
      // A guest's task that waited for a page at a snapshot would depend on the next host to wake
      // it.
      entry.eax &= ~(bit(KVM_FEATURE_ASYNC_PF) | bit(KVM_FEATURE_ASYNC_PF_VMEXIT) |
                     bit(KVM_FEATURE_ASYNC_PF_INT));
      break;
    case kPerformanceCounters:
    case kAmdPerformanceCounters:
    case kAmdSvm:
    case kAmdTopology:
      entry = {.function = entry.function, .index = entry.index, .flags = entry.flags};
      break;
    default:
      break;
  }
}

void set_topology(Entry& entry, uint32_t index, uint32_t count) {
  const uint32_t id_space = std::bit_ceil(count);
  const bool is_last_level_cache = ((entry.eax >> 5) & 0x7) >= 3;
  switch (entry.function) {
    case kFeatures:
      set_bits(entry.ebx, 31, 24, index);
      set_bits(entry.ebx, 23, 16, id_space);
      set_bits(entry.edx, 28, 28, count > 1 ? 1 : 0);
      break;
    case kIntelCaches:
      set_bits(entry.eax, 31, 26, id_space - 1);
      set_bits(entry.eax, 25, 14, is_last_level_cache ? id_space - 1 : 0);
      break;
    case kAmdCaches:
      set_bits(entry.eax, 25, 14, is_last_level_cache ? count - 1 : 0);
      break;
    case kAmdSizes:
      set_bits(entry.ecx, 15, 12, std::countr_zero(id_space));
      set_bits(entry.ecx, 7, 0, count - 1);
      break;
    case kAmdTopology:
      entry.eax = index;
      entry.ebx = index;
      break;
    default:
      break;
  }
}

}  // namespace

CpuidTable guest_cpuid(CpuidTable supported) {
  std::erase_if(supported, [](const Entry& entry) {
    return entry.function == kTopology || entry.function == kTopologyV2;
  });
  std::ranges::for_each(supported, limit_features);
  return supported;
}

CpuidTable with_topology(CpuidTable table, uint32_t index, uint32_t count) {
  for (Entry& entry : table) {
    set_topology(entry, index, count);
  }
  // Leaf 0x1f is left out, which makes Linux read this one.
  const auto add_level = [&](uint32_t level, uint32_t type, uint32_t shift, uint32_t threads) {
    table.push_back({.function = kTopology,
                     .index = level,
                     .flags = KVM_CPUID_FLAG_SIGNIFCANT_INDEX,
                     .eax = shift,
                     .ebx = threads,
                     .ecx = type << 8 | level,
                     .edx = index});
  };
  constexpr uint32_t kThreadLevel = 1;
  constexpr uint32_t kCoreLevel = 2;
  add_level(0, kThreadLevel, 0, 1);
  add_level(1, kCoreLevel, std::countr_zero(std::bit_ceil(count)), count);
  add_level(2, 0, 0, 0);
  return table;
}

void require_features(const CpuidTable& wanted, const CpuidTable& offered) {
  if (vendor(wanted) != vendor(offered)) {
    fail(ErrorCode::kCpuMismatch, "it was saved on a CPU from {}, and this host's is from {}",
         vendor(wanted), vendor(offered));
  }
  for (const auto& [leaf, subleaf, word, name] : kFeatureWords) {
    const uint32_t missing =
        find(wanted, leaf, subleaf).*word & ~(find(offered, leaf, subleaf).*word);
    if (missing != 0) {
      fail(ErrorCode::kCpuMismatch,
           "it was saved on a CPU with a feature that this host lacks (CPUID {:#x}.{}, {} bit {})",
           leaf, subleaf, name, std::countr_zero(missing));
    }
  }
}

std::string cpu_class(const CpuidTable& table) {
  std::string text = fmt::format("{}-{:x}", vendor(table), find(table, kFeatures).eax);
  for (const FeatureWord& feature : kFeatureWords) {
    text += fmt::format("-{:x}", find(table, feature.leaf, feature.subleaf).*feature.word);
  }
  return text;
}

}  // namespace hutch::vmm
