#include "tests/fuzz/hostile_driver.h"

#include "hutch/error.h"

namespace hutch::fuzz {
namespace {

using virtio::FakeGuest;
using virtio::FakeQueue;

// Few enough that the requests fit in the fake guest's memory.
constexpr int kMaxSteps = 200;

class HostileDriver {
 public:
  HostileDriver(Input& input, EventLoop& loop, FakeGuest& guest, const DeviceUnderTest& device)
      : input_(input), loop_(loop), device_(device), driver_(loop, guest) {
    driver_.slot().plug(device_.make());
    initialize();
  }

  void step() {
    const uint32_t choice = input_.below(64);
    if (choice < 30) {
      submit();
    } else if (choice < 44) {
      loop_.run_once(std::chrono::milliseconds(0));
      driver_.handle_interrupt();
    } else if (choice < 56) {
      device_.host_step();
    } else if (choice < 58) {
      forge_chain();
    } else if (choice < 60) {
      touch_register();
    } else if (choice < 62) {
      initialize();
    } else {
      snapshot();
    }
  }

 private:
  void initialize() {
    const uint64_t declined = input_.one_in(4) ? input_.any<uint32_t>() : 0;
    indirect_ = !virtio::Features(declined).has(virtio::kIndirectDescriptors);
    driver_.initialize(virtio::Features(declined), virtio::kMaxQueueSize >> input_.below(7));
  }

  size_t pick_queue() { return input_.below(driver_.slot().queue_count()); }

  void submit() {
    const size_t queue = pick_queue();
    FakeQueue::Request request = device_.request(queue);
    if (input_.one_in(32)) {
      request = {{input_.text(input_.below(64))}, {input_.below(64)}};
    }
    request.indirect = indirect_ && input_.one_in(2);
    const size_t descriptors = request.readable.size() + request.writable.size();
    if (descriptors <= driver_.queue(queue).free_descriptors()) {
      driver_.submit(queue, request);
    }
  }

  // Low addresses hold the rings and the other requests, so the device may overwrite those.
  void forge_chain() {
    const size_t index = pick_queue();
    FakeQueue& queue = driver_.queue(index);
    const uint16_t size = queue.config().size;
    for (uint32_t left = input_.below(4); left > 0; --left) {
      const uint64_t base = input_.one_in(4) ? FakeGuest::kLowSize - 0x8000 : 0;
      queue.descriptor(input_.below(size)) = {
          GuestAddress{base + input_.usually_below<uint64_t>(0x10000)},
          input_.usually_below<uint32_t>(0x2000), input_.usually_below<uint16_t>(8),
          input_.usually_below<uint16_t>(size)};
    }
    queue.make_available(input_.usually_below<uint16_t>(size));
    queue.available_index() += input_.one_in(16) ? input_.any<uint16_t>() : 0;
    driver_.write(VIRTIO_MMIO_QUEUE_NOTIFY, index);
  }

  void touch_register() {
    const uint64_t offset = input_.one_in(8) ? input_.below(0x1000) : input_.below(0x50) * 4;
    auto value = input_.usually_below<uint64_t>(16);
    const size_t size = input_.one_in(8) ? input_.below(9) : 4;
    if (input_.one_in(4)) {
      driver_.transport().read_now(offset, mutable_bytes_of(value).first(size));
    } else {
      driver_.transport().write_now(offset, bytes_of(value).first(size));
    }
  }

  void snapshot() {
    const std::string state = driver_.save();
    if (input_.one_in(2)) {
      driver_.transport().resume();
      return;
    }
    if (input_.one_in(4)) {
      std::string damaged = state;
      damaged[input_.below(damaged.size())] = input_.any<char>();
      try {
        driver_.restore(damaged, device_.make());
        return;
      } catch (const Error& error) {
        require(error.code() != ErrorCode::kInternal);
      }
    }
    // Whatever the guest did, what was saved can be restored.
    driver_.restore(state, device_.make());
  }

  Input& input_;
  EventLoop& loop_;
  const DeviceUnderTest& device_;
  virtio::FakeDriver driver_;
  bool indirect_ = false;
};

}  // namespace

void drive(Input& input, EventLoop& loop, FakeGuest& guest, const DeviceUnderTest& device) {
  HostileDriver driver(input, loop, guest, device);
  for (int step = 0; step < kMaxSteps && !input.empty(); ++step) {
    driver.step();
  }
}

}  // namespace hutch::fuzz
