#include "vmm/x86/cpuid.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/codec.h"
#include "base/text.h"
#include "vmm/x86/cpu_features.h"

// Leaves and bits are those of the Intel SDM, volume 2A, "CPUID", and the AMD APM, volume 3,
// appendix E.

namespace hutch::vmm {
namespace {

using Entry = kvm_cpuid_entry2;

constexpr uint32_t kFeatures = 0x1;
constexpr uint32_t kIntelCaches = 0x4;
constexpr uint32_t kExtendedFeatures = 0x7;
constexpr uint32_t kTopology = 0xb;
constexpr uint32_t kXsave = 0xd;
constexpr uint32_t kAmdFeatures = 0x80000001;
constexpr uint32_t kAmdSizes = 0x80000008;
constexpr uint32_t kAmdCaches = 0x8000001d;
constexpr uint32_t kAmdTopology = 0x8000001e;

// Leaves that describe the CPU and promise no feature: names, highest leaves, caches and TLBs.
constexpr auto kDescriptiveLeaves =
    std::to_array<uint32_t>({0x0, 0x2, kIntelCaches, 0x40000000, 0x80000000, 0x80000002, 0x80000003,
                             0x80000004, 0x80000005, 0x80000006, 0x80000019, kAmdCaches});

// Descriptive registers of leaves that also hold features: the model, the highest subleaf, sizes.
constexpr auto kDescriptiveWords = std::to_array<CpuidWord>({
    {kFeatures, 0, &Entry::eax},
    {kFeatures, 0, &Entry::ebx},
    {kExtendedFeatures, 0, &Entry::eax},
    {kXsave, 0, &Entry::ebx},
    {kXsave, 0, &Entry::ecx},
    {kXsave, 1, &Entry::ebx},
    {kAmdFeatures, 0, &Entry::eax},
    {kAmdSizes, 0, &Entry::eax},
});

// The oldest family and model that has all of x86-64, and for which Linux has no quirks.
constexpr uint32_t kCommonModel = 0xf61;

// Sets bits `high` down to `low`.
void set_bits(uint32_t& word, int high, int low, uint32_t value) {
  const uint32_t mask = (~uint32_t{0} >> (31 - high + low)) << low;
  word = (word & ~mask) | ((value << low) & mask);
}

// KVM leaves it to the monitor to claim the TSC deadline timer and "under a hypervisor".
CpuidTable with_emulated_features(CpuidTable supported) {
  for (Entry& entry : supported) {
    if (entry.function == kFeatures) {
      entry.ecx |= 1U << 24 | 1U << 31;
    }
  }
  return supported;
}

bool is_part_of_level(Offer offer, uint8_t level) {
  return offer >= Offer::kV2 && static_cast<uint8_t>(offer) <= level;
}

bool is_offered(Offer offer, uint8_t level) {
  return level == 0 ? offer != Offer::kNever
                    : offer == Offer::kAlways || is_part_of_level(offer, level);
}

// The bits of a register that a guest may see.
uint32_t visible_bits(const CpuidWord& place, uint8_t level) {
  if (std::ranges::count(kDescriptiveLeaves, place.leaf) != 0 ||
      std::ranges::count(kDescriptiveWords, place) != 0) {
    return UINT32_MAX;
  }
  uint32_t bits = 0;
  const auto word = std::ranges::find(feature_words(), place, &FeatureWord::place);
  if (word != feature_words().end()) {
    for (const Feature& feature : word->features) {
      bits |= uint32_t{is_offered(feature.offer, level)} << feature.bit;
    }
  }
  return bits;
}

void require_level(const CpuidTable& supported, uint8_t level) {
  if (level == 1 || level > 4) {
    fail(ErrorCode::kInvalidArgument, "there is no CPU baseline x86-64-v{}", level);
  }
  std::vector<std::string_view> missing;
  for (const FeatureWord& word : feature_words()) {
    const uint32_t bits = word.place.in(supported);
    for (const Feature& feature : word.features) {
      if (is_part_of_level(feature.offer, level) && (bits >> feature.bit & 1) == 0) {
        missing.push_back(feature.name);
      }
    }
  }
  if (!missing.empty()) {
    fail(ErrorCode::kCpuMismatch,
         "this host's CPU is below the baseline x86-64-v{}: it lacks {}. Choose a lower baseline",
         level, join(missing, ", "));
  }
}

std::string describe_bit(const FeatureWord& word, int bit) {
  const auto feature = std::ranges::find(word.features, bit, &Feature::bit);
  if (feature != word.features.end()) {
    return std::string(feature->name);
  }
  return fmt::format("an unknown one (CPUID {:#x}.{}, bit {})", word.place.leaf, word.place.subleaf,
                     bit);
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

CpuidTable supported_cpuid(const Kvm& kvm) {
  constexpr uint32_t kMaxEntries = 256;
  WithEntries<kvm_cpuid2, kvm_cpuid_entry2> table(kMaxEntries);
  table.header()->nent = kMaxEntries;
  kvm_call(kvm.fd(), KVM_GET_SUPPORTED_CPUID, table.header(), "ask KVM for the CPU's features");
  const auto entries = table.entries().first(table.header()->nent);
  return {entries.begin(), entries.end()};
}

CpuidTable guest_cpuid(CpuidTable supported, uint8_t level) {
  require_level(supported, level);
  const uint32_t xsave_components = visible_bits({kXsave, 0, &Entry::eax}, level);
  CpuidTable table;
  for (Entry entry : with_emulated_features(std::move(supported))) {
    // From 2 on, each subleaf gives the size and place of one component.
    if (entry.function == kXsave && entry.index >= 2) {
      if (entry.index < 32 && (xsave_components >> entry.index & 1) != 0) {
        table.push_back(entry);
      }
      continue;
    }
    uint32_t any_visible = 0;
    for (const CpuidRegister word : {&Entry::eax, &Entry::ebx, &Entry::ecx, &Entry::edx}) {
      const uint32_t visible = visible_bits({entry.function, entry.index, word}, level);
      entry.*word &= visible;
      any_visible |= visible;
    }
    if (entry.function == kFeatures) {
      entry.eax = level == 0 ? entry.eax : kCommonModel;
      entry.ebx &= 0xffff;  // The rest is the host's own topology.
    }
    // KVM answers with zeros for a leaf that is left out. with_topology() fills in AMD's.
    if (any_visible != 0 || entry.function == kAmdTopology) {
      table.push_back(entry);
    }
  }
  return table;
}

CpuidTable with_topology(CpuidTable table, uint32_t index, uint32_t count) {
  for (Entry& entry : table) {
    set_topology(entry, index, count);
  }
  // Leaf 0x1f is left out, so Linux takes the topology from leaf 0xb.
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

void set_cpuid(const Vcpu& vcpu, const CpuidTable& cpuid) {
  WithEntries<kvm_cpuid2, kvm_cpuid_entry2> table(cpuid.size());
  table.header()->nent = cpuid.size();
  std::ranges::copy(cpuid, table.entries().begin());
  kvm_call(vcpu.fd(), KVM_SET_CPUID2, table.header(), "set a vCPU's features");
}

void require_features(const CpuidTable& saved, const CpuidTable& supported) {
  if (cpu_vendor(saved) != cpu_vendor(supported)) {
    fail(ErrorCode::kCpuMismatch, "it was saved on a CPU from {}, and this host's is from {}",
         cpu_vendor(saved), cpu_vendor(supported));
  }
  // Compare with all that KVM supports, and not with what a new guest is offered: an older Hutch
  // offered its guests more.
  const CpuidTable available = with_emulated_features(supported);
  std::vector<std::string> missing;
  for (const FeatureWord& word : feature_words()) {
    uint32_t bits = word.is_needed ? word.place.in(saved) & ~word.place.in(available) : 0;
    for (; bits != 0; bits &= bits - 1) {
      missing.push_back(describe_bit(word, std::countr_zero(bits)));
    }
  }
  if (!missing.empty()) {
    fail(ErrorCode::kCpuMismatch, "it was saved on a CPU with features that this host lacks: {}",
         join(missing, ", "));
  }
}

std::string cpu_vendor(const CpuidTable& table) {
  const auto part = [&](CpuidRegister word) { return CpuidWord{0, 0, word}.in(table); };
  return encode(part(&Entry::ebx), part(&Entry::edx), part(&Entry::ecx));
}

}  // namespace hutch::vmm
