#include "devices/balloon.h"
#include "tests/fuzz/hostile_driver.h"

namespace hutch::fuzz {

void run(Input& input) {
  EventLoop loop;
  virtio::FakeGuest guest;
  const auto make = [&] { return std::make_unique<devices::Balloon>(guest.memory()); };
  const auto request = [&](size_t) -> virtio::FakeQueue::Request {
    return {{}, {input.below(3 * kPageSize), input.below(3 * kPageSize)}};
  };
  drive(input, loop, guest, {make, request});
  for (const MutableBytes pages : guest.discarded()) {
    require(reinterpret_cast<uintptr_t>(pages.data()) % kPageSize == 0);
    require(pages.size() % kPageSize == 0);
  }
}

}  // namespace hutch::fuzz
