#include "service/cluster/cpu_class.h"

#include "base/text.h"
#include "sandbox/lifecycle/templates.h"
#include "sandbox/store/hash.h"
#include "vmm/x86/cpu_class.h"
#include "vmm/x86/cpuid.h"

namespace hutch::cluster {
namespace {

constexpr size_t kHashSize = 16;

}  // namespace

std::string host_cpu_class(uint8_t cpu_level) {
  const std::string present = describe_offered_cpu(cpu_level);
  const std::string first =
      vmm::first_release_cpu_class(vmm::supported_cpuid(vmm::Kvm()), cpu_level);
  return hash_of(first).substr(0, kHashSize) + hash_of(present).substr(0, kHashSize);
}

std::string cpu_class_pattern(const std::string& saved_class) {
  if (saved_class.find_first_not_of("0123456789abcdef") != std::string::npos) {
    fail(ErrorCode::kSnapshotDamaged, "{} is not a class of CPU", quote(saved_class));
  }
  if (saved_class.size() <= kHashSize) {
    return saved_class;
  }
  return std::string(kHashSize, '.') + saved_class.substr(kHashSize);
}

}  // namespace hutch::cluster
