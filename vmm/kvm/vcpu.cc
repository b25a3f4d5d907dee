#include "vmm/kvm/vcpu.h"

#include <atomic>

namespace hutch::vmm {

Vcpu::Vcpu(const Kvm& kvm, const Vm& vm, uint32_t index)
    : fd_(kvm_call(vm.fd(), KVM_CREATE_VCPU, index, "create a vCPU")),
      shared_(Mapping::shared(
          fd(), kvm_call(kvm.fd(), KVM_GET_VCPU_MMAP_SIZE, 0, "size a vCPU's shared page"))) {}

Vcpu::Exit Vcpu::run(Bus& bus) {
  while (true) {
    // An I/O or MMIO access is complete only after the next KVM_RUN, and a half-done one cannot be
    // saved (Documentation/virt/kvm/api.rst, "The kvm_run structure"). So always enter KVM, which
    // finishes the access before it looks at immediate_exit.
    if (::ioctl(fd(), KVM_RUN, 0) < 0) {
      // ENOMEM means that the host had no page for KVM's page tables just now, so try again.
      if (errno != EINTR && errno != EAGAIN && errno != ENOMEM) {
        fail_errno(errno, "run a vCPU");
      }
      if (std::atomic_ref(shared().immediate_exit).load() != 0) {
        return Exit::kRequested;
      }
      continue;
    }
    switch (shared().exit_reason) {
      case KVM_EXIT_MMIO:
        access_memory(bus);
        break;
      case KVM_EXIT_SHUTDOWN:
        return Exit::kReset;
      case KVM_EXIT_FAIL_ENTRY:
        fail(ErrorCode::kInternal, "the CPU refused to enter the guest (reason {:#x})",
             shared().fail_entry.hardware_entry_failure_reason);
      case KVM_EXIT_INTERNAL_ERROR:
        fail(ErrorCode::kInternal, "KVM could not go on with the guest (internal error {})",
             shared().internal.suberror);
      default:
        if (!bus.handle_arch_exit(shared_.bytes())) {
          fail(ErrorCode::kInternal, "a vCPU stopped with KVM exit reason {}",
               shared().exit_reason);
        }
    }
  }
}

void Vcpu::request_exit() {
  std::atomic_ref(shared().immediate_exit).store(1);
}

void Vcpu::cancel_exit() {
  std::atomic_ref(shared().immediate_exit).store(0);
}

void Vcpu::prefault(GuestAddress start, uint64_t size) const {
  PreFaultMemory range{.guest_address = static_cast<uint64_t>(start), .size = size};
  ::ioctl(fd(), kPreFaultMemory, &range);
}

void Vcpu::access_memory(Bus& bus) const {
  auto& mmio = shared().mmio;
  const MutableBytes data = mutable_bytes_of(mmio.data).first(mmio.len);
  if (mmio.is_write != 0) {
    bus.write_memory(GuestAddress{mmio.phys_addr}, data);
  } else {
    bus.read_memory(GuestAddress{mmio.phys_addr}, data);
  }
}

}  // namespace hutch::vmm
