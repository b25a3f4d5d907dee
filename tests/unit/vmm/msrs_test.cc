#include "vmm/x86/msrs.h"

#include "tests/unit/catch.h"
#include "tests/unit/vmm/cpus.h"
#include "vmm/x86/cpuid.h"
#include "vmm/x86/tsc.h"

namespace hutch::vmm {
namespace {

constexpr uint32_t kUmwaitControl = 0xe1;
constexpr uint32_t kTsxControl = 0x122;
constexpr uint32_t kPerfCapabilities = 0x345;
constexpr uint32_t kTscDeadline = 0x6e0;
constexpr uint32_t kAmdEventSelect = 0xc0010000;

std::vector<uint32_t> restored_of(const std::vector<uint32_t>& saved, const CpuidTable& cpuid) {
  std::vector<Msr> msrs;
  for (const uint32_t index : saved) {
    msrs.push_back({index, 1});
  }
  std::vector<uint32_t> indices;
  for (const Msr& msr : msrs_to_restore(msrs, cpuid)) {
    indices.push_back(msr.index);
  }
  return indices;
}

TEST_CASE("no MSR of a hidden feature is saved or restored") {
  const CpuidTable cpuid = guest_cpuid(cpu_with_every_bit(), 0);
  const std::vector<uint32_t> saved = msrs_of_new_guest(cpuid);
  for (const uint32_t hidden : {kUmwaitControl, kTsxControl, kPerfCapabilities}) {
    CHECK(std::ranges::count(saved, hidden) == 0);
    CHECK(restored_of({hidden}, cpuid).empty());
  }
  CHECK_FALSE(includes_performance_counters(saved));
  CHECK(restored_of(saved, cpuid) == saved);
  CHECK(saved.back() == kTscDeadline);
}

TEST_CASE("a guest of the first release keeps the MSRs of what it was told") {
  const std::vector<uint32_t> saved{kUmwaitControl, kTsxControl, kAmdEventSelect};
  CHECK(restored_of(saved, cpu_with_every_bit()) == saved);
  CHECK(includes_performance_counters(saved));
}

TEST_CASE("a saved deadline of zero becomes one in the past, and any other stays") {
  const auto restored = [](uint64_t deadline) {
    return msrs_to_restore(std::array{Msr{kTscDeadline, deadline}}, {}).at(0).value;
  };
  CHECK(restored(0) == 1);
  CHECK(restored(12345) == 12345);
}

TEST_CASE("a TSC keeps time within 250 ppm, drifts up to a hundredth, and is refused beyond") {
  const int sign = GENERATE(-1, 1);
  CHECK_FALSE(tsc_drifts(2'000'000 + sign * 500, 2'000'000));
  CHECK(tsc_drifts(2'000'000 + sign * 501, 2'000'000));
  CHECK(tsc_drifts(2'000'000 + sign * 20'000, 2'000'000));
  const Error error = error_of([&] { tsc_drifts(2'000'000 + sign * 20'001, 2'000'000); });
  CHECK(error.code() == ErrorCode::kCpuMismatch);
}

}  // namespace
}  // namespace hutch::vmm
