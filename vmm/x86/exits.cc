#include "vmm/x86/exits.h"

#include "vmm/kvm/kvm.h"
#include "vmm/x86/layout.h"

namespace hutch::vmm {
namespace {

bool is_serial_port(uint16_t port) {
  return port >= kSerialPort && port < kSerialPort + devices::Serial::kSize;
}

}  // namespace

bool handle_arch_exit(MutableBytes shared, devices::Serial& serial) {
  const auto& run = *reinterpret_cast<const kvm_run*>(shared.data());
  if (run.exit_reason != KVM_EXIT_IO) {
    return false;
  }
  // A wide access covers `size` adjacent ports, and a string instruction repeats it `count` times.
  const auto& io = run.io;
  const MutableBytes data = shared.subspan(io.data_offset, size_t{io.size} * io.count);
  for (size_t position = 0; position < data.size(); ++position) {
    const auto port = static_cast<uint16_t>(io.port + position % io.size);
    const MutableBytes byte = data.subspan(position, 1);
    if (io.direction == KVM_EXIT_IO_OUT) {
      if (is_serial_port(port)) {
        serial.write(port - kSerialPort, byte);
      }
    } else if (is_serial_port(port)) {
      serial.read(port - kSerialPort, byte);
    } else {
      byte.front() = std::byte{kFloatingBus};
    }
  }
  return true;
}

}  // namespace hutch::vmm
