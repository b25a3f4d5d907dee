#include "vmm/x86/exits.h"

#include <linux/serial_reg.h>

#include <algorithm>
#include <string>

#include "base/mapping.h"
#include "tests/unit/catch.h"
#include "vmm/kvm/kvm.h"
#include "vmm/x86/layout.h"

namespace hutch::vmm {
namespace {

// A vCPU's shared mapping, filled in as KVM does for an exit.
struct PortRig {
  kvm_run& run() const { return *reinterpret_cast<kvm_run*>(shared.bytes().data()); }

  // Returns the data as the access leaves it.
  std::string access(uint8_t direction, uint16_t port, uint8_t width, std::string_view bytes) {
    run().exit_reason = KVM_EXIT_IO;
    run().io = {direction, width, port, static_cast<uint32_t>(bytes.size() / width), kPageSize};
    const MutableBytes data = shared.bytes().subspan(kPageSize, bytes.size());
    std::ranges::copy(to_bytes(bytes), data.begin());
    REQUIRE(handle_arch_exit(shared.bytes(), serial));
    return std::string(to_string_view(data));
  }

  Mapping shared = Mapping::anonymous(2 * kPageSize);
  std::string output;
  devices::Serial serial{[this](Bytes bytes) { output += to_string_view(bytes); }};
};

TEST_CASE_METHOD(PortRig, "a string instruction repeats its access to one port") {
  access(KVM_EXIT_IO_OUT, kSerialPort, 1, "hello");
  CHECK(output == "hello");
  serial.input(to_bytes("abc"));
  CHECK(access(KVM_EXIT_IO_IN, kSerialPort, 1, "...") == "abc");
}

TEST_CASE_METHOD(PortRig, "a wide access covers adjacent ports, and one with no device floats") {
  access(KVM_EXIT_IO_OUT, kSerialPort - 1, 2, "no");
  CHECK(output == "o");
  access(KVM_EXIT_IO_OUT, kSerialPort + UART_SCR, 2, "sx");
  CHECK(access(KVM_EXIT_IO_IN, kSerialPort + UART_SCR, 2, "..") == "s\xff");
}

TEST_CASE_METHOD(PortRig, "an exit that is not port I/O is left to the caller") {
  run().exit_reason = KVM_EXIT_DEBUG;
  CHECK_FALSE(handle_arch_exit(shared.bytes(), serial));
}

}  // namespace
}  // namespace hutch::vmm
