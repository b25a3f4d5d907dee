#include "tests/unit/catch.h"
#include "tests/unit/virtio/echo_rig.h"

namespace hutch::virtio {
namespace {

TEST_CASE_METHOD(EchoRig, "an idle device is restored with no interrupt") {
  driver.initialize();
  CHECK(echoes());
  driver.restore(driver.save(), std::make_unique<EchoDevice>());
  driver.run_until_idle();
  CHECK(driver.interrupts() == 1);
  CHECK(echoes());
}

TEST_CASE_METHOD(EchoRig,
                 "a request or an interrupt that was in flight is completed after a restore") {
  driver.initialize();
  device->holding = GENERATE(false, true);
  driver.queue(0).add({{"in flight"}, {9}});
  driver.write(VIRTIO_MMIO_QUEUE_NOTIFY, 0);
  driver.restore(driver.save(), std::make_unique<EchoDevice>());
  CHECK(driver.wait_used(0).written == "in flight");
}

TEST_CASE_METHOD(EchoRig, "a notification that a snapshot swallowed is made up for") {
  driver.initialize();
  const std::string state = driver.save();
  driver.submit(0, {{"late"}, {4}});
  driver.run_until_idle();
  CHECK(driver.used(0).empty());
  SECTION("in the machine that runs on") {
    driver.transport().resume();
  }
  SECTION("in a copy") {
    driver.restore(state, std::make_unique<EchoDevice>());
  }
  CHECK(driver.wait_used(0).written == "late");
}

TEST_CASE_METHOD(EchoRig, "a driver goes on with its set-up after a restore") {
  REQUIRE(driver.negotiate(driver.offered_features()));
  driver.add_queues(1, 8);
  driver.restore(driver.save(), std::make_unique<EchoDevice>());
  driver.set_ready();
  CHECK(echoes());
}

TEST_CASE_METHOD(EchoRig, "a restored guest is told of a changed configuration") {
  driver.initialize();
  const uint32_t generation = driver.read(VIRTIO_MMIO_CONFIG_GENERATION);
  driver.restore(driver.save(), std::make_unique<EchoDevice>("grown"));
  driver.run_until_idle();
  CHECK(driver.config_changes() == 1);
  CHECK(driver.read(VIRTIO_MMIO_CONFIG_GENERATION) != generation);
}

TEST_CASE_METHOD(EchoRig, "a slot with no driver is restored with any device or none") {
  driver.write(VIRTIO_MMIO_STATUS, Status::kAcknowledge);
  driver.restore(driver.save(), nullptr);
  CHECK(driver.read(VIRTIO_MMIO_DEVICE_ID) == 0);
  driver.restore(driver.save(), std::make_unique<EchoDevice>());
  driver.initialize();
  CHECK(echoes());
}

TEST_CASE_METHOD(EchoRig, "a device that is in use must be there for the restore") {
  driver.initialize();
  const std::string state = driver.save();
  CHECK(mentions(error_of([&] { driver.restore(state, nullptr); }), "one of type 42"));
}

TEST_CASE_METHOD(EchoRig, "damaged state is refused, or is as harmless as a driver error") {
  driver.initialize({}, 8);
  const std::string state = driver.save();
  const auto restore = [&](std::string_view damaged) {
    driver.restore(damaged, std::make_unique<EchoDevice>());
    driver.write(VIRTIO_MMIO_QUEUE_NOTIFY, 0);
  };
  size_t refused = 0;
  for (size_t position = 0; position < state.size(); ++position) {
    REQUIRE(error_of([&] { restore(state.substr(0, position)); }).code() ==
            ErrorCode::kMalformedData);
    for (int bit = 0; bit < 8; ++bit) {
      std::string damaged = state;
      damaged[position] = static_cast<char>(damaged[position] ^ 1 << bit);
      try {
        restore(damaged);
      } catch (const Error& error) {
        REQUIRE(error.code() == ErrorCode::kMalformedData);
        ++refused;
      }
    }
  }
  CHECK(refused > state.size());
}

TEST_CASE_METHOD(EchoRig, "a state from a machine with fewer slots restores those that it has") {
  driver.initialize();
  const std::string state = driver.save();
  std::deque<MmioTransport> transports;
  for (int slot = 0; slot < 2; ++slot) {
    transports.emplace_back(loop, guest.memory()).slot().plug(std::make_unique<EchoDevice>());
  }
  Decoder decoder(to_bytes(state));
  restore_slots(transports, decoder);

  const auto status_of = [](MmioTransport& transport) {
    uint32_t status = 0;
    transport.read_now(VIRTIO_MMIO_STATUS, mutable_bytes_of(status));
    return status;
  };
  CHECK((status_of(transports.front()) & Status::kDriverOk) != 0);
  CHECK(status_of(transports.back()) == 0);
}

}  // namespace
}  // namespace hutch::virtio
