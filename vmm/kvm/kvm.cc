#include "vmm/kvm/kvm.h"

#include "base/file.h"

namespace hutch::vmm {

Kvm::Kvm() : fd_(open_file("/dev/kvm", O_RDWR)) {
  const int version = kvm_call(fd(), KVM_GET_API_VERSION, 0, "ask KVM for its version");
  if (version != KVM_API_VERSION) {
    fail(ErrorCode::kUnsupported, "KVM has API version {}, not {}", version, KVM_API_VERSION);
  }
}

}  // namespace hutch::vmm
