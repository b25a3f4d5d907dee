#include "vmm/x86/cpuid.h"

#include <algorithm>
#include <bit>

#include "tests/unit/catch.h"
#include "tests/unit/vmm/cpus.h"
#include "vmm/x86/cpu_class.h"

namespace hutch::vmm {
namespace {

kvm_cpuid_entry2 leaf(const CpuidTable& table, uint32_t function, uint32_t index = 0) {
  const auto found = std::ranges::find_if(table, [&](const kvm_cpuid_entry2& entry) {
    return entry.function == function && entry.index == index;
  });
  REQUIRE(found != table.end());
  return *found;
}

bool has(const CpuidTable& table, std::string_view feature) {
  return std::ranges::count(feature_names(table), feature) != 0;
}

TEST_CASE("a guest is told of no bit and no leaf that Hutch does not know") {
  CpuidTable future = cpu_with_every_bit();
  for (const uint32_t unknown : {0xaU, 0x12U, 0x1dU, 0x24U, 0x8000000aU, 0x80000022U}) {
    future.push_back({.function = unknown, .eax = 1});
  }
  const CpuidTable table = guest_cpuid(future, 0);
  CHECK(table.size() == cpu_with_every_bit().size());

  size_t bit_count = 0;
  for (const FeatureWord& word : feature_words()) {
    bit_count += std::popcount(word.place.in(table));
  }
  CHECK(bit_count == feature_names(table).size());
  CHECK(leaf(table, 7, 1).ebx == 0);
  CHECK((leaf(table, 1).ecx & (1 << 5 | 1 << 15)) == 0);           // VMX and PDCM
  CHECK((leaf(table, 0x80000001).ecx & (1 << 2 | 1 << 23)) == 0);  // SVM and AMD's counters
  for (const char* hidden : {"waitpkg", "rtm", "shstk", "kvm_async_pf"}) {
    CHECK_FALSE(has(table, hidden));
  }
  CHECK(has(table, "avx512f"));
}

TEST_CASE("AMX is hidden whole where KVM offers half of its state") {
  // Sapphire Rapids under Linux 6.1.
  CpuidTable supported = cpu_without({"xtiledata_state"});
  supported.push_back({.function = 0xd, .index = 2, .eax = 256, .ebx = 576});
  supported.push_back({.function = 0xd, .index = 17, .eax = 64, .ebx = 2752});
  const CpuidTable table = guest_cpuid(supported, 0);
  CHECK(leaf(table, 0xd).eax == 0x2e7);
  CHECK(leaf(table, 0xd, 2).ebx == 576);
  CHECK(std::ranges::count(table, 17U, &kvm_cpuid_entry2::index) == 0);
  for (const char* hidden : {"amx_tile", "amx_bf16", "amx_int8", "amx_fp16", "xfd"}) {
    CHECK_FALSE(has(table, hidden));
  }
}

TEST_CASE("at a baseline, a guest moves to a host that has nothing beyond it") {
  const uint8_t level = GENERATE(2, 3, 4);
  const CpuidTable newer = cpu_with_every_bit();
  CpuidTable older = cpu_with([&](const Feature& feature) {
    return feature.offer == Offer::kAlways ||
           (feature.offer != Offer::kHost && static_cast<uint8_t>(feature.offer) <= level);
  });
  older.at(1).eax = 0x306c3;
  REQUIRE_FALSE(has(older, "smap"));

  CHECK_NOTHROW(require_features(guest_cpuid(newer, level), older));
  CHECK(cpu_class(guest_cpuid(newer, level), 0) == cpu_class(guest_cpuid(older, level), 0));
  CHECK(cpu_class(guest_cpuid(newer, 0), 0) != cpu_class(guest_cpuid(older, 0), 0));
  CHECK(has(guest_cpuid(newer, level), "avx2") == (level >= 3));
}

TEST_CASE("a host below the baseline is refused, by the names of what it lacks") {
  const Error error = error_of([&] { guest_cpuid(cpu_without({"avx512f", "avx512vl"}), 4); });
  CHECK(error.code() == ErrorCode::kCpuMismatch);
  CHECK(mentions(error, "avx512f, avx512vl"));
}

TEST_CASE("a guest does not see which host CPU asked") {
  CpuidTable supported = cpu_with_every_bit();
  supported.push_back({.function = 0xb, .edx = 9});
  supported.push_back({.function = 0x1f, .edx = 9});
  const CpuidTable table = guest_cpuid(supported, 0);
  CHECK(leaf(table, 1).ebx == 0xffff);
  CHECK(table.size() == cpu_with_every_bit().size());
}

TEST_CASE("the vCPUs are cores of one package") {
  const uint32_t count = GENERATE(range(1, 17));
  const uint32_t last = count - 1;
  const CpuidTable table = with_topology(guest_cpuid(cpu_with_every_bit(), 0), last, count);
  CHECK(leaf(table, 1).ebx >> 24 == last);
  CHECK(leaf(table, 0xb, 0).ebx == 1);

  const kvm_cpuid_entry2 cores = leaf(table, 0xb, 1);
  CHECK(cores.ebx == count);
  CHECK(cores.edx == last);
  CHECK(last >> cores.eax == 0);
}

TEST_CASE("a guest moves to a host with more features, and not to one with fewer") {
  const CpuidTable rich = cpu_with_every_bit();
  const CpuidTable poor = cpu_without({"avx2", "smap", "invariant_tsc"});
  CHECK_NOTHROW(require_features(guest_cpuid(poor, 0), rich));

  const Error error = error_of([&] { require_features(guest_cpuid(rich, 0), poor); });
  CHECK(error.code() == ErrorCode::kCpuMismatch);
  CHECK(std::string_view(error.what()).ends_with("lacks: avx2, smap"));
}

TEST_CASE("a guest that was told of what is no longer offered still wakes where the host has it") {
  const CpuidTable saved = cpu_with([](const Feature&) { return true; });
  CHECK_NOTHROW(require_features(saved, cpu_with_every_bit()));
  CHECK(mentions(error_of([&] { require_features(saved, cpu_without({"waitpkg"})); }), "waitpkg"));
}

TEST_CASE("a guest does not move to another vendor's CPU") {
  CpuidTable other = cpu_with_every_bit();
  other.front() = {.function = 0, .ebx = 0x68747541, .ecx = 0x444d4163, .edx = 0x69746e65};
  CHECK(mentions(error_of([&] { require_features(cpu_with_every_bit(), other); }), "AuthenticAMD"));
}

TEST_CASE("hosts that cannot scale their TSC share a class only at one frequency") {
  const CpuidTable offered = guest_cpuid(cpu_with_every_bit(), 3);
  CHECK(cpu_class(offered, 2'394'454) == cpu_class(offered, 2'400'003));
  CHECK(cpu_class(offered, 2'400'000) != cpu_class(offered, 2'500'000));
}

TEST_CASE("the classes of the first release are what that release made them") {
  const auto [level, text] = GENERATE(table<int, std::string>({
      {0,
       "GenuineIntel-ffffffff-ffff7fdf-ffffffff-ffffffff-ffffffff-ff"
       "ffffff-ffffffff-ffffffff-ffffffff-ffffffff-ffffbbef-ff7ffffb-ffffffff"},
      {2,
       "GenuineIntel-f61-83b82203-ffffffff-100080-0-fc000400-0-3-0-0"
       "-ffffbbef-400001-fbffffff"},
      {3,
       "GenuineIntel-f61-b7f83203-ffffffff-1001a8-0-fc000400-0-7-0-0"
       "-ffffbbef-400021-fbffffff"},
      {4,
       "GenuineIntel-f61-b7f83203-ffffffff-d01301a8-0-fc000400-0-e7-"
       "0-0-ffffbbef-400021-fbffffff"},
  }));
  CHECK(first_release_cpu_class(cpu_with_every_bit(), level) == text);
}

}  // namespace
}  // namespace hutch::vmm
