#include "service/emulator/relay.h"

#include <sys/resource.h>

#include <future>
#include <thread>

#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "http/socket.h"
#include "http/tcp_address.h"
#include "service/emulator/command.h"
#include "service/emulator/heartbeat.h"
#include "service/emulator/link.h"
#include "vmm/kvm/kvm.h"

namespace hutch::emulator {
namespace {

void check_clock() {
  const std::string source =
      read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource");
  if (!source.starts_with("tsc")) {
    fail(ErrorCode::kUnsupported, "the clock source is {}, and guests need the TSC", trim(source));
  }
}

// Linux patches its own code, even the scheduler's, when the first VM or disabled local APIC is
// created and when the last is destroyed (static keys). Now and then QEMU runs a half-patched copy,
// and the kernel dies of an int3. While this vCPU exists, no sandbox is the first or the last.
Fd make_idle_vcpu() {
  const Fd kvm = open_file("/dev/kvm", O_RDWR);
  const Fd vm(vmm::kvm_call(kvm.get(), KVM_CREATE_VM, 0, "create a virtual machine"));
  vmm::kvm_call(vm.get(), KVM_CREATE_IRQCHIP, 0, "create the interrupt controllers");
  return Fd(vmm::kvm_call(vm.get(), KVM_CREATE_VCPU, 0, "create a vCPU"));
}

Fd open_link() {
  const std::filesystem::directory_iterator only_port("/sys/class/virtio-ports");
  return open_file("/dev" / only_port->path().filename(), O_RDWR);
}

Fd dial(std::string_view destination) {
  if (destination == kCommandDestination || destination == kHeartbeatDestination) {
    auto [near, far] = make_socket_pair();
    std::thread(destination == kCommandDestination ? serve_command : serve_heartbeat,
                std::move(far))
        .detach();
    return std::move(near);
  }
  if (destination.starts_with('/')) {
    return connect_unix(destination);
  }
  const http::TcpAddress address = http::TcpAddress::parse(destination);
  return http::connect_tcp(address.host, address.port, std::chrono::seconds(1));
}

}  // namespace

void run_relay() {
  check_clock();
  const Fd idle_vcpu = make_idle_vcpu();
  // A host that lost a CPU's timer as it booted would come up, and stall later. It hangs here, so
  // the boot is tried again. On a thread of its own, since commands inherit this one's affinity.
  std::async(std::launch::async, sleep_on_each_cpu).get();
  const rlimit descriptors{.rlim_cur = 65536, .rlim_max = 524288};
  check(::setrlimit(RLIMIT_NOFILE, &descriptors), "raise the limit on open files");

  Fd link = open_link();
  write_all(link.get(), to_bytes("!"));
  EventLoop loop;
  Tunnel tunnel(loop, std::move(link), dial, [&] { loop.stop(); });
  loop.run();
}

}  // namespace hutch::emulator
