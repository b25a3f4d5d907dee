#include <map>
#include <random>

#include "tests/unit/catch.h"
#include "tests/unit/devices/vsock_driver.h"

namespace hutch::devices {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kWindow = VsockStream::kBufferSize;

// The supervisor sends a text, the guest sends it back, and both keep to the other's credit.
struct Echo {
  VsockDriver::Connection connection;
  std::string text;
  size_t supervisor_sent = 0;
  std::string guest_unread;
  uint32_t host_forwarded = 0;
  std::string returned;
};

struct FlowRig : VsockDriver {
  void supervisor_step(Echo& echo) {
    const size_t size =
        std::min<size_t>(random() % 100'000, echo.text.size() - echo.supervisor_sent);
    const ssize_t sent =
        ::send(echo.connection.supervisor.get(), &echo.text[echo.supervisor_sent], size, 0);
    echo.supervisor_sent += std::max<ssize_t>(sent, 0);
    // Seldom, so that the socket fills and the device has to keep bytes.
    if (random() % 24 == 0) {
      echo.returned += supervisor_reads(echo.connection.supervisor);
    }
  }

  void guest_step(Echo& echo) {
    Connection& connection = echo.connection;
    const uint32_t window = std::min(kWindow, connection.buffer_size);
    const size_t credit = window - (connection.forwarded - echo.host_forwarded);
    const size_t size = std::min({credit, echo.guest_unread.size(), size_t{random() % 65536}});
    if (size > 0) {
      connection.forwarded += size;
      send_data(connection, echo.guest_unread.substr(0, size));
      echo.guest_unread.erase(0, size);
    }
  }

  std::mt19937 random{4};
};

TEST_CASE_METHOD(FlowRig, "many streams carry their bytes both ways, within each side's credit") {
  std::map<uint32_t, Echo> echoes;
  for (const uint32_t buffer_size : {3000U, 65536U, kWindow, 4 * kWindow}) {
    Echo echo{accept(dial(), buffer_size), std::string(buffer_size < 65536 ? 50'000 : 1 << 20, 0)};
    std::ranges::generate(echo.text, [&] { return static_cast<char>(random()); });
    echoes.emplace(echo.connection.host_port, std::move(echo));
  }
  const auto done = [](const auto& item) {
    return item.second.returned.size() >= item.second.text.size();
  };
  for (int round = 0; !std::ranges::all_of(echoes, done); ++round) {
    REQUIRE(round < 5000);
    for (auto& [port, echo] : echoes) {
      supervisor_step(echo);
      guest_step(echo);
    }
    while (!nothing_to_receive()) {
      const Packet packet = receive();
      Echo& echo = echoes.at(packet.host_port());
      echo.guest_unread += packet.data;
      echo.host_forwarded = packet.header.fwd_cnt;
      REQUIRE(packet.data.size() == uint32_t{packet.header.len});
      REQUIRE(echo.guest_unread.size() <= echo.connection.buffer_size);
    }
  }
  for (const auto& [port, echo] : echoes) {
    CHECK((echo.returned == echo.text));
  }
}

TEST_CASE_METHOD(VsockDriver, "credit is given when half is used, or on request") {
  const Connection connection = accept(dial(), 1000);
  send_data(connection, std::string(500, 'x'));
  CHECK(nothing_to_receive());
  send_data(connection, "x");
  CHECK(uint32_t{receive().header.fwd_cnt} == 501);
  send(header_for(connection, VIRTIO_VSOCK_OP_CREDIT_REQUEST));
  CHECK(receive().operation() == VIRTIO_VSOCK_OP_CREDIT_UPDATE);
}

TEST_CASE_METHOD(VsockDriver, "a guest that claims to have read more than was sent has no credit") {
  Connection connection = accept(dial());
  connection.forwarded = 1;
  send(header_for(connection, VIRTIO_VSOCK_OP_CREDIT_UPDATE));
  driver.run_until_idle();
  send_all(connection.supervisor.get(), to_bytes("held"));
  CHECK(nothing_to_receive());
}

TEST_CASE_METHOD(VsockDriver, "what the guest wrote before it closed reaches a slow supervisor") {
  const Connection connection = accept(dial());
  const std::string chunk(32 << 10, 'x');
  std::string sent;
  // Sends until the socket is full, which shows as credit that does not come back.
  for (uint32_t forwarded = 0; forwarded == sent.size();) {
    send_data(connection, chunk);
    sent += chunk;
    send(header_for(connection, VIRTIO_VSOCK_OP_CREDIT_REQUEST));
    while (!nothing_to_receive()) {
      forwarded = receive().header.fwd_cnt;
    }
  }
  SECTION("a half-close") {
    send_shutdown(connection, VIRTIO_VSOCK_SHUTDOWN_SEND);
  }
  SECTION("a close") {
    send_shutdown(connection, VIRTIO_VSOCK_SHUTDOWN_SEND | VIRTIO_VSOCK_SHUTDOWN_RCV);
  }
  SECTION("a reset") {
    send(header_for(connection, VIRTIO_VSOCK_OP_RST));
  }
  CHECK((supervisor_reads(connection.supervisor) == sent + "<end>"));
}

TEST_CASE_METHOD(VsockDriver, "a busy stream does not hold up another") {
  const Connection busy = accept(dial());
  const Connection quiet = accept(dial());
  driver.run_until_idle();
  driver.save();
  send_all(busy.supervisor.get(), to_bytes(std::string(150'000, 'x')));
  driver.run_until_idle();
  send_all(quiet.supervisor.get(), to_bytes("y"));
  driver.run_until_idle();
  driver.transport().resume();

  size_t ahead = 0;
  for (Packet packet = receive(); packet.data != "y"; packet = receive()) {
    ahead += packet.data.size();
  }
  CHECK(ahead == 64 << 10);
}

TEST_CASE_METHOD(VsockDriver, "breakout: a buffer has no bound") {
  SECTION("data beyond the credit, for a supervisor that does not read") {
    const Connection connection = accept(dial());
    for (int i = 0; i < 128; ++i) {
      send_data(connection, std::string(64 << 10, 'x'));
      driver.run_until_idle();
    }
    int socket_buffer = 0;
    socklen_t length = sizeof(socket_buffer);
    REQUIRE(::getsockopt(connection.supervisor.get(), SOL_SOCKET, SO_SNDBUF, &socket_buffer,
                         &length) == 0);
    const std::string delivered = supervisor_reads(connection.supervisor);
    CHECK(delivered.ends_with("<end>"));
    CHECK(delivered.size() < kWindow + (2 * socket_buffer));
  }
  SECTION("requests from a guest that takes no replies") {
    driver.initialize();
    for (uint32_t port = 0; port < 2000; ++port) {
      send(header_for({.host_port = port}, VIRTIO_VSOCK_OP_REQUEST));
    }
    driver.run_until_idle();
    refill();
    size_t replies = 0;
    for (; !nothing_to_receive(); ++replies) {
      receive();
    }
    CHECK(replies == 256);
  }
}

TEST_CASE_METHOD(VsockDriver, "breakout: vsock starves the event loop") {
  driver.run_until_idle();
  for (size_t i = 0; i < virtio::kMaxQueueSize; ++i) {
    driver.submit(Vsock::kTransmit, {{"junk"}, {}});
  }
  loop.run_once(0ms);
  CHECK(driver.queue(Vsock::kTransmit).used_index() == 64);
  driver.run_until([&] { return driver.used(Vsock::kTransmit).size() == virtio::kMaxQueueSize; });
}

}  // namespace
}  // namespace hutch::devices
