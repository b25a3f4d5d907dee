#include "base/unix_socket.h"
#include "devices/net.h"
#include "tests/fuzz/hostile_driver.h"

namespace hutch::fuzz {

using devices::Net;

void run(Input& input) {
  EventLoop loop;
  virtio::FakeGuest guest;
  const auto [tap, host] = make_socket_pair(SOCK_SEQPACKET | SOCK_NONBLOCK);
  const auto make = [&, tap = tap.get()] {
    auto net = std::make_unique<Net>(loop, devices::MacAddress{2});
    net->attach(input.one_in(8) ? Fd() : Fd(::dup(tap)));
    return net;
  };
  const auto frame = [&] {
    std::string bytes = encode(input.usually_below<uint8_t>(3), input.usually_below<uint8_t>(5));
    bytes.resize(input.below(input.one_in(8) ? 70'000 : 3000));
    return bytes;
  };
  const auto request = [&](size_t queue) -> virtio::FakeQueue::Request {
    if (queue == Net::kTransmit) {
      return {{frame()}, {}};
    }
    return {{}, {input.below(32), input.below(input.one_in(4) ? 70'000 : 3000)}};
  };
  const auto host_step = [&, host = host.get()] {
    std::string bytes = frame();
    ::send(host, bytes.data(), bytes.size(), 0);
    ::recv(host, bytes.data(), bytes.size(), 0);
  };
  drive(input, loop, guest, {make, request, host_step});
}

}  // namespace hutch::fuzz
