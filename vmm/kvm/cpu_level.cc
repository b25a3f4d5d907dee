#include "vmm/kvm/cpu_level.h"

#include <cpuid.h>

#include <array>

#include "base/fail.h"

// The levels are those of the x86-64 psABI, table 3.1.
namespace hutch::vmm {
namespace {

using Entry = kvm_cpuid_entry2;

// The oldest family and model that has all of x86-64, and for which Linux has no quirks.
constexpr uint32_t kCommonModel = 0xf61;

struct Word {
  uint32_t leaf;
  uint32_t subleaf;
  uint32_t Entry::* word;
  // What no level names, and is kept where the host has it.
  uint32_t kept = 0;
  // What levels 2, 3 and 4 add.
  std::array<uint32_t, 3> added{};
};

constexpr uint32_t kX2apic = 1U << 21;
constexpr uint32_t kTscDeadline = 1U << 24;
constexpr uint32_t kHypervisor = 1U << 31;
constexpr uint32_t kSmep = 1U << 7;
constexpr uint32_t kSmap = 1U << 20;
constexpr uint32_t kTopologyExtensions = 1U << 22;
constexpr uint32_t kGigabytePages = 1U << 26;
// MD_CLEAR, and bits 26 to 31. Without them the guest could not defend itself against speculation.
constexpr uint32_t kMitigations = 0xfc000400;

constexpr auto kWords = std::to_array<Word>({
    {0x1,
     0,
     &Entry::ecx,
     kX2apic | kTscDeadline | kHypervisor | bit_AES | bit_PCLMUL,
     {bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B,
      bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_XSAVE}},
    {0x7,
     0,
     &Entry::ebx,
     kSmep | kSmap,
     {0, bit_AVX2 | bit_BMI | bit_BMI2,
      bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL}},
    {0x7, 0, &Entry::ecx},
    {0x7, 0, &Entry::edx, kMitigations},
    {0x7, 1, &Entry::eax},
    {0x7, 1, &Entry::edx},
    // The registers that XSAVE saves: those of x87, SSE and AVX, and then AVX-512's.
    {0xd, 0, &Entry::eax, 0x3, {0, 0x4, 0xe0}},
    {0xd, 1, &Entry::eax},
    {0xd, 1, &Entry::ecx},
    {0x80000001, 0, &Entry::ecx, kTopologyExtensions, {bit_LAHF_LM, bit_ABM}},
    {0x80000001, 0, &Entry::edx, ~kGigabytePages},
});

void limit(uint32_t& offered, const Word& word, uint8_t level) {
  uint32_t required = 0;
  for (size_t index = 0; index + 2 <= level; ++index) {
    required |= word.added.at(index);
  }
  if ((offered & required) != required) {
    fail(ErrorCode::kCpuMismatch, "this host's CPU is below the baseline x86-64-v{}", level);
  }
  offered &= required | word.kept;
}

}  // namespace

CpuidTable limit_to_level(CpuidTable table, uint8_t level) {
  if (level == 0) {
    return table;
  }
  if (level < 2 || level > 4) {
    fail(ErrorCode::kInvalidArgument, "there is no CPU baseline x86-64-v{}", level);
  }
  for (Entry& entry : table) {
    if (entry.function == 0x1) {
      entry.eax = kCommonModel;
    }
    for (const Word& word : kWords) {
      if (entry.function == word.leaf && entry.index == word.subleaf) {
        limit(entry.*word.word, word, level);
      }
    }
  }
  return table;
}

}  // namespace hutch::vmm
