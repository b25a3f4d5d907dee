#include "vmm/kvm/kvm.h"

#include "base/file.h"

namespace hutch::vmm {

Kvm::Kvm() : fd_(open_file("/dev/kvm", O_RDWR)) {
  const int version = kvm_call(fd(), KVM_GET_API_VERSION, 0, "ask KVM for its version");
  if (version != KVM_API_VERSION) {
    fail(ErrorCode::kUnsupported, "KVM has API version {}, not {}", version, KVM_API_VERSION);
  }
}

CpuidTable Kvm::supported_cpuid() const {
  constexpr uint32_t kMaxEntries = 256;
  WithEntries<kvm_cpuid2, kvm_cpuid_entry2> table(kMaxEntries);
  table.header()->nent = kMaxEntries;
  kvm_call(fd(), KVM_GET_SUPPORTED_CPUID, table.header(), "ask KVM for the CPU's features");
  const auto entries = table.entries().first(table.header()->nent);
  return {entries.begin(), entries.end()};
}

}  // namespace hutch::vmm
