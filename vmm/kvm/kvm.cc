#include "vmm/kvm/kvm.h"

#include "base/file.h"

namespace hutch::vmm {
namespace {

Fd open_kvm() {
  try {
    return open_file("/dev/kvm", O_RDWR);
  } catch (const Error& error) {
    fail(ErrorCode::kUnsupported, "{}; `hutch doctor` says how to get KVM", error.what());
  }
}

}  // namespace

Kvm::Kvm() : fd_(open_kvm()) {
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

std::vector<uint32_t> Kvm::msr_indices() const {
  constexpr uint32_t kMaxIndices = 1024;
  WithEntries<kvm_msr_list, uint32_t> list(kMaxIndices);
  list.header()->nmsrs = kMaxIndices;
  kvm_call(fd(), KVM_GET_MSR_INDEX_LIST, list.header(), "ask KVM for its MSRs");
  const auto indices = list.entries().first(list.header()->nmsrs);
  return {indices.begin(), indices.end()};
}

}  // namespace hutch::vmm
