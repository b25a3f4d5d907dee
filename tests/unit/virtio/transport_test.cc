#include <filesystem>
#include <thread>

#include "tests/unit/catch.h"
#include "tests/unit/virtio/echo_rig.h"

namespace hutch::virtio {
namespace {

size_t open_descriptors() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
}

TEST_CASE("an empty slot is device 0, holds no descriptor, and can be filled later") {
  EventLoop loop;
  FakeGuest guest;
  const size_t descriptors = open_descriptors();
  FakeDriver driver(loop, guest);
  CHECK(driver.read(VIRTIO_MMIO_MAGIC_VALUE) == 0x74726976);
  CHECK(driver.read(VIRTIO_MMIO_VERSION) == 2);
  CHECK(driver.read(VIRTIO_MMIO_DEVICE_ID) == 0);
  CHECK_FALSE(driver.negotiate(Features::of(kVersion1)));
  driver.write(VIRTIO_MMIO_QUEUE_NOTIFY, 0);
  driver.restore(driver.save(), nullptr);
  CHECK(open_descriptors() == descriptors);

  driver.slot().plug(std::make_unique<EchoDevice>());
  CHECK(driver.read(VIRTIO_MMIO_DEVICE_ID) == EchoDevice::kId);
  driver.initialize();
  driver.submit(0, {{"late"}, {4}});
  CHECK(driver.wait_used(0).written == "late");
}

TEST_CASE_METHOD(EchoRig, "a device is replaced only when its driver lets go") {
  driver.initialize();
  driver.slot().plug(std::make_unique<EchoDevice>("next"));
  CHECK(driver.config<char>() == 'e');
  CHECK(echoes());
  driver.initialize();
  CHECK(driver.config<char>() == 'n');
  CHECK(echoes());

  driver.slot().plug(nullptr);
  driver.write(VIRTIO_MMIO_STATUS, 0);
  CHECK(driver.read(VIRTIO_MMIO_DEVICE_ID) == 0);
}

TEST_CASE_METHOD(EchoRig, "only offered features are accepted, and version 1 is required") {
  CHECK(driver.offered_features().bits() ==
        Features::of(EchoDevice::kOwnFeature, kIndirectDescriptors, kEventIndex, kVersion1).bits());
  CHECK_FALSE(driver.negotiate(Features::of(EchoDevice::kOwnFeature)));
  CHECK_FALSE(driver.negotiate(Features::of(kVersion1, 40)));
  CHECK(driver.negotiate(Features::of(kVersion1)));

  driver.write(VIRTIO_MMIO_DRIVER_FEATURES_SEL, 0);
  driver.write(VIRTIO_MMIO_DRIVER_FEATURES, UINT32_MAX);
  CHECK(driver.slot().driver_features().bits() == Features::of(kVersion1).bits());
}

TEST_CASE_METHOD(EchoRig, "a device does not start on a bad queue") {
  REQUIRE(driver.negotiate(driver.offered_features()));
  driver.add_queues(1, 8);
  QueueConfig config = driver.queue(0).config();
  DriverError expected = DriverError::kBadQueueLayout;
  SECTION("its size") {
    config.size = GENERATE(0, 6, 512, 65536 + 8);
  }
  SECTION("its alignment") {
    config.*GENERATE(&QueueConfig::descriptor_table, &QueueConfig::available_ring,
                     &QueueConfig::used_ring) += 1;
  }
  SECTION("an area that runs past memory") {
    config.*GENERATE(&QueueConfig::descriptor_table, &QueueConfig::available_ring,
                     &QueueConfig::used_ring) = GENERATE(FakeGuest::kLowSize - 16, UINT64_MAX - 15);
  }
  SECTION("none at all") {
    config.ready = false;
    expected = DriverError::kQueueMissing;
  }
  driver.configure_queue(0, config);
  driver.set_ready();
  driver.write(VIRTIO_MMIO_QUEUE_NOTIFY, 0);
  CHECK(driver.driver_error() == expected);
  CHECK((driver.read(VIRTIO_MMIO_STATUS) & Status::kDriverOk) == 0);
}

TEST_CASE_METHOD(EchoRig, "a device does not start before its features are agreed") {
  driver.add_queues(1, 8);
  driver.set_ready();
  CHECK(driver.driver_error() == DriverError::kStatusOutOfOrder);
}

TEST_CASE_METHOD(EchoRig, "chains that were added before the device was ready are served") {
  REQUIRE(driver.negotiate(driver.offered_features()));
  driver.add_queues(1, 8);
  driver.submit(0, {{"early"}, {5}});
  driver.run_until_idle();
  CHECK(driver.used(0).empty());
  driver.set_ready();
  CHECK(driver.wait_used(0).written == "early");
}

TEST_CASE_METHOD(EchoRig, "breakout: a queue is reconfigured after activation") {
  driver.initialize({}, 8);
  device->holding = true;
  driver.submit(0, {{"held"}, {4}});
  driver.run_until_idle();

  // Clearing a status bit does not open the registers again.
  driver.write(VIRTIO_MMIO_STATUS, Status::kAcknowledge | Status::kDriver);
  QueueConfig moved = driver.queue(0).config();
  moved.size = kMaxQueueSize;
  moved.used_ring = FakeGuest::kLowSize - 4;
  driver.configure_queue(0, moved);
  driver.set_ready();
  CHECK(driver.driver_error() == DriverError::kQueueChangedWhileActive);

  // The chain goes back to the ring that was checked, and that is also the ring that is saved.
  const std::string state = driver.save();
  driver.restore(state, std::make_unique<EchoDevice>());
  CHECK(driver.wait_used(0).written == "held");
  CHECK(driver.slot().queue_config(0)->used_ring == driver.queue(0).config().used_ring);
  CHECK(needs_reset());
}

TEST_CASE_METHOD(EchoRig, "a reset takes back the chains in flight and clears the registers") {
  driver.initialize();
  device->holding = true;
  driver.submit(0, {{"held"}, {4}});
  driver.run_until_idle();
  driver.write(VIRTIO_MMIO_STATUS, 0);
  CHECK(device->held.empty());
  CHECK(driver.read(VIRTIO_MMIO_STATUS) == 0);
  CHECK(driver.read(VIRTIO_MMIO_QUEUE_READY) == 0);
  CHECK(driver.read(VIRTIO_MMIO_INTERRUPT_STATUS) == 0);
}

TEST_CASE_METHOD(EchoRig, "accesses that match no register do nothing") {
  driver.initialize();
  CHECK(driver.config<uint64_t>(2) == ('h' | 'o' << 8));
  CHECK(driver.config<uint32_t>(MmioTransport::kSize - VIRTIO_MMIO_CONFIG - 4) == 0);
  const uint8_t zero = 0;
  driver.transport().write_now(VIRTIO_MMIO_STATUS, bytes_of(zero));
  driver.write(VIRTIO_MMIO_STATUS + 1, 0);
  driver.write(VIRTIO_MMIO_CONFIG, 0);
  driver.write(VIRTIO_MMIO_QUEUE_NOTIFY, 1);
  driver.configure_queue(UINT32_MAX, {});
  CHECK(driver.read(VIRTIO_MMIO_QUEUE_NUM_MAX) == 0);
  CHECK(driver.config<char>() == 'e');
  CHECK(echoes());
}

TEST_CASE_METHOD(EchoRig, "a driver that misses an edge gets the next") {
  driver.initialize(Features::of(kEventIndex));
  for (int request = 0; request < 2; ++request) {
    driver.queue(0).add({{"x"}, {1}});
    driver.write(VIRTIO_MMIO_QUEUE_NOTIFY, 0);
    CHECK(driver.slot().interrupt_line().consume());
  }
  driver.write(VIRTIO_MMIO_INTERRUPT_ACK, Interrupt::kUsedBuffer);
  CHECK(echoes("x"));
}

TEST_CASE_METHOD(EchoRig, "a vCPU waits for the loop, except at the interrupt registers") {
  driver.initialize();
  driver.queue(0).add({{"x"}, {1}});
  driver.write(VIRTIO_MMIO_QUEUE_NOTIFY, 0);

  uint32_t value = 0;
  driver.transport().read(VIRTIO_MMIO_INTERRUPT_STATUS, mutable_bytes_of(value));
  CHECK(value == Interrupt::kUsedBuffer);
  driver.transport().write(VIRTIO_MMIO_INTERRUPT_ACK, bytes_of(value));
  CHECK(driver.read(VIRTIO_MMIO_INTERRUPT_STATUS) == 0);

  std::jthread vcpu([&] {
    driver.transport().read(VIRTIO_MMIO_DEVICE_ID, mutable_bytes_of(value));
    driver.transport().write(VIRTIO_MMIO_STATUS, bytes_of(uint32_t{0}));
    loop.stop();
  });
  loop.run();
  vcpu.join();
  CHECK(value == EchoDevice::kId);
  CHECK(driver.read(VIRTIO_MMIO_STATUS) == 0);
}

}  // namespace
}  // namespace hutch::virtio
