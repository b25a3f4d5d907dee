#include "bench/peers/run_folder.h"

#include <linux/if_tun.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <future>

#include "base/fail.h"
#include "base/random.h"
#include "guest-agent/protocol/network_plan.h"
#include "http/socket.h"
#include "network/address.h"
#include "network/socket.h"

namespace hutch::bench {
namespace {

// unshare() and setns() move only the calling thread, so on a new thread they leave the caller's
// network namespace as it is.
void on_own_thread(const std::function<void()>& work) {
  std::async(std::launch::async, work).get();
}

void make_tap() {
  const Fd tap = open_file("/dev/net/tun", O_RDWR);
  ifreq request{};
  std::string_view(PeerRunFolder::kTapName).copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR;
  check(::ioctl(tap.get(), TUNSETIFF, &request), "make a TAP device");
  check(::ioctl(tap.get(), TUNSETPERSIST, 1), "keep a TAP device");
}

void bring_up(const char* device, std::string_view address) {
  const Fd socket = network::make_socket(AF_INET, SOCK_DGRAM);
  const network::SocketAddress own({network::Address::of(address)});
  ifreq request{};
  std::string_view(device).copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_addr = *own.get();
  check(::ioctl(socket.get(), SIOCSIFADDR, &request), "give {} an address", device);
  request.ifr_flags = IFF_UP;
  check(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "bring up {}", device);
}

}  // namespace

PeerRunFolder::PeerRunFolder(const Path& parent) : folder_(parent / random_id()) {
  on_own_thread([this] {
    check(::unshare(CLONE_NEWNET), "make a network namespace");
    namespace_ = open_file("/proc/thread-self/ns/net", O_RDONLY);
    make_tap();
  });
  make_private_directories(folder_);
}

PeerRunFolder::~PeerRunFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void PeerRunFolder::inside(const std::function<void()>& work) const {
  on_own_thread([&] {
    check(::setns(namespace_.get(), CLONE_NEWNET), "enter a network namespace");
    work();
  });
}

Fd PeerRunFolder::listen() const {
  Fd listener;
  inside([&] {
    bring_up("lo", "127.0.0.1");
    bring_up(kTapName, kLinkIpv4.gateway);
    listener = http::listen_tcp("0.0.0.0", 0);
  });
  return listener;
}

}  // namespace hutch::bench
