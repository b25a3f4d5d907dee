// The queues and the transport, under a device that keeps chains in flight.

#include "tests/fuzz/hostile_driver.h"
#include "tests/unit/virtio/echo_device.h"

namespace hutch::fuzz {

void run(Input& input) {
  EventLoop loop;
  virtio::FakeGuest guest;
  const auto make = [&] {
    auto device = std::make_unique<virtio::EchoDevice>();
    device->holding = input.one_in(2);
    return device;
  };
  const auto request = [&](size_t) -> virtio::FakeQueue::Request {
    return {{input.text(input.below(8))}, {input.below(16), input.below(16)}};
  };
  drive(input, loop, guest, {make, request});
}

}  // namespace hutch::fuzz
