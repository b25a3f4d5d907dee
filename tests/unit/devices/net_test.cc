#include "devices/net.h"

#include <csignal>
#include <random>

#include "base/io.h"
#include "base/unix_socket.h"
#include "tests/unit/catch.h"
#include "tests/unit/virtio/fake_driver.h"

namespace hutch::devices {
namespace {

using namespace std::chrono_literals;
using virtio::Features;

constexpr MacAddress kMac = {2, 0, 0, 0, 0, 9};

std::string frame(const NetHeader& header, std::string_view payload) {
  return std::string(to_string_view(bytes_of(header))).append(payload);
}

// A datagram socket reads and writes as a TAP does, and needs no privilege.
struct NetRig {
  NetRig() { start({}); }

  void start(RateLimit limit) {
    driver.write(VIRTIO_MMIO_STATUS, 0);
    driver.slot().plug(make_net(limit));
    driver.initialize();
  }

  std::unique_ptr<Net> make_net(RateLimit limit = {}) {
    auto owned = std::make_unique<Net>(loop, kMac, limit);
    net = owned.get();
    attach();
    return owned;
  }

  void attach() {
    auto [tap, other_end] = make_socket_pair(SOCK_SEQPACKET | SOCK_NONBLOCK);
    net->attach(std::move(tap));
    host = std::move(other_end);
  }

  void refill(size_t buffer_size) {
    while (driver.queue(Net::kReceive).free_descriptors() > 0) {
      driver.submit(Net::kReceive, {{}, {buffer_size}});
    }
  }

  void host_sends(const std::string& bytes) const { send_all(host.get(), to_bytes(bytes)); }

  std::string host_receives() {
    driver.run_until_idle();
    std::string bytes(70'000, '\0');
    bytes.resize(std::max<ssize_t>(::read(host.get(), bytes.data(), bytes.size()), 0));
    return bytes;
  }

  // Joins the buffers of one frame, and clears their count.
  std::string guest_receives() {
    const auto next = [&] {
      const virtio::FakeQueue::Used used = driver.wait_used(Net::kReceive);
      return used.written.substr(0, used.length);
    };
    std::string bytes = next();
    const size_t count_offset = offsetof(NetHeader, buffer_count);
    for (auto left = decode<uint16_t>(to_bytes(bytes).subspan(count_offset, 2)); left > 1; --left) {
      bytes += next();
    }
    return bytes.replace(count_offset, 2, 2, '\0');
  }

  EventLoop loop;
  virtio::FakeGuest guest;
  virtio::FakeDriver driver{loop, guest};
  Net* net = nullptr;
  Fd host;
};

TEST_CASE_METHOD(NetRig, "the guest's frames reach the TAP whole, with their offloads") {
  CHECK(driver.config<MacAddress>() == kMac);
  const std::string bytes = frame({.flags = 1, .gso_type = 1}, std::string(60'000, 'x'));
  driver.submit(Net::kTransmit, {{bytes.substr(0, 5), bytes.substr(5, 99), bytes.substr(104)}, {}});
  CHECK((host_receives() == bytes));
  CHECK(driver.wait_used(Net::kTransmit).length == 0);
}

TEST_CASE_METHOD(NetRig, "a frame that is too short or too long is dropped") {
  driver.submit(Net::kTransmit, {{"short"}, {}});
  driver.submit(Net::kTransmit, {{frame({}, std::string(66'000, 'x'))}, {}});
  CHECK(host_receives().empty());
  CHECK(driver.used(Net::kTransmit).size() == 2);
}

TEST_CASE_METHOD(NetRig, "frames of any size are spread over mergeable buffers") {
  std::mt19937 random(5);
  for (int round = 0; round < 60; ++round) {
    refill(1536 + (random() % 3 * 1024));
    std::string payload(round == 0 ? 1536 - sizeof(NetHeader) : 1 + (random() % 65'549), '\0');
    std::ranges::generate(payload, [&] { return static_cast<char>(random()); });
    const std::string bytes = frame({.flags = 1, .gso_type = 4, .gso_size = 1440}, payload);
    host_sends(bytes);
    REQUIRE((guest_receives() == bytes));
    REQUIRE(driver.used(Net::kReceive).empty());
  }
}

TEST_CASE_METHOD(NetRig, "a frame waits for buffers") {
  host_sends(frame({}, "early"));
  driver.submit(Net::kReceive, {{}, {1536}});
  driver.run_until_idle();
  CHECK(driver.used(Net::kReceive).empty());
  refill(1536);
  CHECK(guest_receives() == frame({}, "early"));
}

TEST_CASE_METHOD(NetRig, "a plain driver gets only frames that it can take") {
  driver.initialize(
      Features::of(Net::kMergeableBuffers, Net::kGuestChecksum, Net::kGuestTso4, Net::kGuestTso6));
  driver.submit(Net::kReceive, {{}, {sizeof(NetHeader), 1514}});
  host_sends(frame({}, std::string(1515, 'x')));
  host_sends(frame({.flags = 1}, "needs a checksum"));
  host_sends(frame({.gso_type = 1}, "needs segmenting"));
  host_sends(frame({.flags = 2}, std::string(1514, 'y')));
  CHECK(guest_receives() == frame({}, std::string(1514, 'y')));
}

TEST_CASE_METHOD(NetRig, "with no TAP frames are dropped, and one can come later") {
  SECTION("none was given") {
    net->attach({});
  }
  SECTION("it went away") {
    host.reset();
    // Unlike a TAP, the socket that stands in for it would raise SIGPIPE.
    std::signal(SIGPIPE, SIG_IGN);
  }
  refill(1536);
  driver.submit(Net::kTransmit, {{frame({}, "lost")}, {}});
  driver.wait_used(Net::kTransmit);
  driver.run_until_idle();

  attach();
  driver.submit(Net::kTransmit, {{frame({}, "out")}, {}});
  CHECK(host_receives() == frame({}, "out"));
  host_sends(frame({}, "in"));
  CHECK(guest_receives() == frame({}, "in"));
}

TEST_CASE_METHOD(NetRig, "the network works after a snapshot") {
  refill(1536);
  host_sends(frame({}, "before"));
  CHECK(guest_receives() == frame({}, "before"));
  const std::string state = driver.save();
  if (GENERATE(false, true)) {
    driver.restore(state, make_net());
    driver.save();
  }
  host_sends(frame({}, "during"));
  driver.run_until_idle();
  CHECK(driver.used(Net::kReceive).empty());
  driver.transport().resume();
  CHECK(guest_receives() == frame({}, "during"));
}

TEST_CASE_METHOD(NetRig, "a rate limit delays frames and drops none") {
  start({.operations_per_second = 50});
  refill(1536);
  const auto started = Clock::now();
  for (int i = 0; i < 56; ++i) {
    driver.submit(Net::kTransmit, {{frame({}, "out")}, {}});
    host_sends(frame({}, "in"));
  }
  driver.run_until([&] {
    return driver.used(Net::kTransmit).size() == 56 && driver.used(Net::kReceive).size() == 56;
  });
  CHECK(Clock::now() - started >= 100ms);
}

TEST_CASE_METHOD(NetRig, "breakout: the network starves the event loop") {
  refill(1536);
  driver.save();
  for (int i = 0; i < 150; ++i) {
    driver.submit(Net::kTransmit, {{frame({}, "out")}, {}});
    host_sends(frame({}, "in"));
  }
  driver.run_until_idle();
  driver.transport().resume();
  CHECK(driver.queue(Net::kTransmit).used_index() < 150);
  CHECK(driver.queue(Net::kReceive).used_index() < 150);
  driver.run_until([&] {
    return driver.used(Net::kTransmit).size() == 150 && driver.used(Net::kReceive).size() == 150;
  });
}

}  // namespace
}  // namespace hutch::devices
