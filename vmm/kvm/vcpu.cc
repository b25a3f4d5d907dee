#include "vmm/kvm/vcpu.h"

#include <algorithm>
#include <atomic>

namespace hutch::vmm {

Vcpu::Vcpu(const Kvm& kvm, const Vm& vm, uint32_t index, const CpuidTable& cpuid)
    : fd_(kvm_call(vm.fd(), KVM_CREATE_VCPU, index, "create a vCPU")),
      shared_(Mapping::shared(
          fd(), kvm_call(kvm.fd(), KVM_GET_VCPU_MMAP_SIZE, 0, "size a vCPU's shared page"))) {
  WithEntries<kvm_cpuid2, kvm_cpuid_entry2> table(cpuid.size());
  table.header()->nent = cpuid.size();
  std::ranges::copy(cpuid, table.entries().begin());
  kvm_call(fd(), KVM_SET_CPUID2, table.header(), "set a vCPU's features");
}

Vcpu::Exit Vcpu::run(Bus& bus) {
  while (true) {
    // KVM finishes the last access before it looks at immediate_exit (api.rst, "kvm_run").
    if (::ioctl(fd(), KVM_RUN, 0) < 0) {
      // ENOMEM is a host that had no page for KVM's tables just now.
      if (errno != EINTR && errno != EAGAIN && errno != ENOMEM) {
        fail_errno(errno, "run a vCPU");
      }
      if (std::atomic_ref(shared().immediate_exit).load() != 0) {
        return Exit::kRequested;
      }
      continue;
    }
    switch (shared().exit_reason) {
      case KVM_EXIT_IO:
        access_ports(bus);
        break;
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
        fail(ErrorCode::kInternal, "a vCPU stopped with KVM exit reason {}", shared().exit_reason);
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

void Vcpu::access_ports(Bus& bus) const {
  const auto& io = shared().io;
  const MutableBytes data = shared_.bytes().subspan(io.data_offset, size_t{io.size} * io.count);
  for (size_t position = 0; position < data.size(); ++position) {
    const auto port = static_cast<uint16_t>(io.port + position % io.size);
    if (io.direction == KVM_EXIT_IO_OUT) {
      bus.write_port(port, std::to_integer<uint8_t>(data[position]));
    } else {
      data[position] = std::byte{bus.read_port(port)};
    }
  }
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

size_t Vcpu::transfer_msrs(unsigned long request, std::span<Msr> msrs) const {
  WithEntries<kvm_msrs, kvm_msr_entry> list(msrs.size());
  list.header()->nmsrs = msrs.size();
  std::ranges::transform(msrs, list.entries().begin(), [](const Msr& msr) {
    return kvm_msr_entry{.index = msr.index, .data = msr.value};
  });
  const size_t count = kvm_call(fd(), request, list.header(), "reach a vCPU's MSRs");
  for (size_t position = 0; position < count; ++position) {
    msrs[position].value = list.entries()[position].data;
  }
  return count;
}

std::vector<Msr> Vcpu::read_msrs(std::span<const uint32_t> indices) const {
  std::vector<Msr> msrs;
  for (const uint32_t index : indices) {
    msrs.push_back({.index = index});
  }
  size_t done = transfer_msrs(KVM_GET_MSRS, msrs);
  while (done < msrs.size()) {
    msrs.erase(msrs.begin() + static_cast<ptrdiff_t>(done));
    done += transfer_msrs(KVM_GET_MSRS, std::span(msrs).subspan(done));
  }
  return msrs;
}

void Vcpu::write_msrs(std::span<const Msr> msrs) const {
  std::vector<Msr> copy(msrs.begin(), msrs.end());
  std::span<Msr> rest = copy;
  while (!rest.empty()) {
    rest = rest.subspan(transfer_msrs(KVM_SET_MSRS, rest));
    if (rest.empty()) {
      break;
    }
    // KVM lets some MSRs be read, as zeros, that it refuses to write when their feature is off.
    if (rest.front().value != 0) {
      fail(ErrorCode::kCpuMismatch, "this host's KVM refuses the value {:#x} for MSR {:#x}",
           rest.front().value, rest.front().index);
    }
    rest = rest.subspan(1);
  }
}

}  // namespace hutch::vmm
