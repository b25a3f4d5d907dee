#include "vmm/kvm/cpuid.h"

#include "tests/unit/catch.h"
#include "vmm/kvm/cpu_level.h"

namespace hutch::vmm {
namespace {

constexpr uint32_t kVmx = 1 << 5;
constexpr uint32_t kAvx2 = 1 << 5;

CpuidTable host_table(uint32_t apic_id = 0) {
  return {
      {.function = 0, .eax = 0x1f, .ebx = 0x756e6547, .ecx = 0x6c65746e, .edx = 0x49656e69},
      {.function = 1, .ebx = apic_id << 24, .ecx = kVmx},
      {.function = 7, .ebx = kAvx2},
      {.function = 0xb, .edx = apic_id},
      {.function = 0x1f, .edx = apic_id},
  };
}

kvm_cpuid_entry2 leaf(const CpuidTable& table, uint32_t function, uint32_t index = 0) {
  const auto found = std::ranges::find_if(table, [&](const kvm_cpuid_entry2& entry) {
    return entry.function == function && entry.index == index;
  });
  REQUIRE(found != table.end());
  return *found;
}

TEST_CASE("hosts of different ages have one class at a baseline that both reach") {
  constexpr uint32_t kAvx512 = 1 << 16;
  const auto host = [](uint32_t model, uint32_t extended_features) {
    return CpuidTable{{.function = 1, .eax = model, .ecx = UINT32_MAX},
                      {.function = 7, .ebx = extended_features}};
  };
  const CpuidTable older = host(0x306c3, ~kAvx512);
  const CpuidTable newer = host(0x806f8, UINT32_MAX);

  CHECK(cpu_class(limit_to_level(older, 0)) != cpu_class(limit_to_level(newer, 0)));
  CHECK(cpu_class(limit_to_level(older, 3)) == cpu_class(limit_to_level(newer, 3)));
  CHECK_NOTHROW(require_features(limit_to_level(newer, 3), older));
  CHECK((leaf(limit_to_level(newer, 3), 7).ebx & kAvx2) != 0);
  CHECK((leaf(limit_to_level(newer, 2), 7).ebx & kAvx2) == 0);
  CHECK(error_of([&] { limit_to_level(older, 4); }).code() == ErrorCode::kCpuMismatch);
}

TEST_CASE("a guest sees neither nested virtualization nor which host CPU asked") {
  const CpuidTable table = guest_cpuid(host_table(9));
  CHECK((leaf(table, 1).ecx & kVmx) == 0);
  CHECK(leaf(table, 1).ebx == 0);
  CHECK(cpu_class(table) == cpu_class(guest_cpuid(host_table(3))));
}

TEST_CASE("the vCPUs are cores of one package") {
  const uint32_t count = GENERATE(range(1, 17));
  const uint32_t last = count - 1;
  const CpuidTable table = with_topology(guest_cpuid(host_table()), last, count);
  CHECK(leaf(table, 1).ebx >> 24 == last);
  CHECK(leaf(table, 0xb, 0).ebx == 1);

  const kvm_cpuid_entry2 cores = leaf(table, 0xb, 1);
  CHECK(cores.ebx == count);
  CHECK(cores.edx == last);
  CHECK(last >> cores.eax == 0);
}

TEST_CASE("a guest moves to a host with more features, and not to one with fewer") {
  const CpuidTable rich = guest_cpuid(host_table());
  CpuidTable poor = rich;
  poor.at(2).ebx = 0;
  CHECK_NOTHROW(require_features(poor, rich));
  CHECK(cpu_class(poor) != cpu_class(rich));

  const Error error = error_of([&] { require_features(rich, poor); });
  CHECK(error.code() == ErrorCode::kCpuMismatch);
  CHECK(mentions(error, "CPUID 0x7.0, ebx bit 5"));
}

TEST_CASE("a guest does not move to another vendor's CPU") {
  CpuidTable other = host_table();
  other.front() = {.function = 0, .ebx = 0x68747541, .ecx = 0x444d4163, .edx = 0x69746e65};
  CHECK(mentions(error_of([&] { require_features(host_table(), other); }), "AuthenticAMD"));
}

}  // namespace
}  // namespace hutch::vmm
