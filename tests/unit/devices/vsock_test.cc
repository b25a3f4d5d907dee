#include <sys/resource.h>

#include <set>

#include "tests/unit/catch.h"
#include "tests/unit/devices/vsock_driver.h"

namespace hutch::devices {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kNoReceive = VIRTIO_VSOCK_SHUTDOWN_RCV;
constexpr uint32_t kNoSend = VIRTIO_VSOCK_SHUTDOWN_SEND;

TEST_CASE_METHOD(VsockDriver, "the supervisor connects, and may send at once") {
  CHECK(driver.config<uint64_t>() == kGuestCid);
  Connection connection{dial("hello")};
  const Packet request = receive();
  CHECK(request.operation() == VIRTIO_VSOCK_OP_REQUEST);
  CHECK(uint32_t{request.header.dst_port} == kPort);
  CHECK(nothing_to_receive());

  connection.host_port = request.host_port();
  send(header_for(connection, VIRTIO_VSOCK_OP_RESPONSE));
  CHECK(receive().data == "hello");
  send_data(connection, "world");
  CHECK(supervisor_reads(connection.supervisor) == "world");
}

TEST_CASE_METHOD(VsockDriver, "the port may come a byte at a time, or never") {
  const Fd supervisor = connect_unix(path);
  for (const char byte : encode(uint32_t{0x01020304})) {
    CHECK(nothing_to_receive());
    send_all(supervisor.get(), bytes_of(byte));
  }
  CHECK(uint32_t{receive().header.dst_port} == 0x01020304);
  send_all(connect_unix(path).get(), to_bytes("ab"));
  CHECK(nothing_to_receive());
}

TEST_CASE_METHOD(VsockDriver, "a refusal is a close") {
  const Connection connection{dial("unread"), receive().host_port()};
  send(header_for(connection, VIRTIO_VSOCK_OP_RST));
  CHECK(supervisor_reads(connection.supervisor) == "<end>");
  CHECK(nothing_to_receive());
}

TEST_CASE_METHOD(VsockDriver, "the guest can open nothing") {
  send(header_for({.host_port = 22}, VIRTIO_VSOCK_OP_REQUEST));
  const Packet reply = receive();
  CHECK(reply.operation() == VIRTIO_VSOCK_OP_RST);
  CHECK(reply.host_port() == 22);
  send(header_for({.host_port = 22}, VIRTIO_VSOCK_OP_RST));
  CHECK(nothing_to_receive());
}

TEST_CASE_METHOD(VsockDriver, "each direction closes by itself") {
  const Connection connection = accept(dial());
  SECTION("the supervisor's first") {
    send_all(connection.supervisor.get(), to_bytes("last"));
    ::shutdown(connection.supervisor.get(), SHUT_WR);
    CHECK(receive().data == "last");
    CHECK(receive().flags() == kNoSend);
    send_data(connection, "reply");
    CHECK(supervisor_reads(connection.supervisor) == "reply");
  }
  SECTION("the guest's first") {
    send_data(connection, "last");
    send_shutdown(connection, kNoSend);
    CHECK(supervisor_reads(connection.supervisor) == "last<end>");
    send_all(connection.supervisor.get(), to_bytes("reply"));
    CHECK(receive().data == "reply");
  }
  SECTION("a guest that stops reading fails the supervisor's writes") {
    send_shutdown(connection, kNoReceive);
    driver.run_until_idle();
    CHECK(error_of([&] { send_all(connection.supervisor.get(), to_bytes("x")); }).code() ==
          ErrorCode::kDisconnected);
  }
  send_shutdown(connection, kNoSend | kNoReceive);
  CHECK(receive().operation() == VIRTIO_VSOCK_OP_RST);
  CHECK(supervisor_reads(connection.supervisor) == "<end>");
}

TEST_CASE_METHOD(VsockDriver, "what the supervisor wrote before it closed still arrives") {
  dial("closing words");
  Connection connection = accept({}, 7);
  CHECK(receive().data == "closing");
  CHECK(receive().flags() == kNoReceive);
  connection.forwarded = 7;
  send(header_for(connection, VIRTIO_VSOCK_OP_CREDIT_UPDATE));
  CHECK(receive().data == " words");
  CHECK(receive().flags() == (kNoSend | kNoReceive));
}

TEST_CASE_METHOD(VsockDriver, "a packet that breaks the protocol resets its stream alone") {
  const Connection other = accept(dial());
  const Connection connection = accept(dial());
  VsockHeader header = header_for(connection, VIRTIO_VSOCK_OP_RW);
  SECTION("a length beyond its buffers") {
    header.len = GENERATE(5, UINT32_MAX);
  }
  SECTION("an operation out of place") {
    header.op =
        GENERATE(VIRTIO_VSOCK_OP_INVALID, VIRTIO_VSOCK_OP_REQUEST, VIRTIO_VSOCK_OP_RESPONSE);
  }
  SECTION("data after a shutdown") {
    send_shutdown(connection, kNoSend);
    header.len = 4;
  }
  send(header, "four");
  CHECK(receive().operation() == VIRTIO_VSOCK_OP_RST);
  CHECK(supervisor_reads(connection.supervisor) == "<end>");
  send_data(other, "fine");
  CHECK(supervisor_reads(other.supervisor) == "fine");
}

TEST_CASE_METHOD(VsockDriver, "a packet with a wrong address reaches no stream") {
  const Connection connection = accept(dial());
  std::vector headers(4, header_for(connection, VIRTIO_VSOCK_OP_RW));
  headers[0].src_cid = 4;
  headers[1].dst_cid = 4;
  headers[2].src_port = kPort + 1;
  headers[3].type = 2;
  for (VsockHeader& header : headers) {
    header.len = 5;
    send(header, "stray");
  }
  driver.submit(Vsock::kTransmit, {{"too short"}, {}});
  send_data(connection, "fine");
  CHECK(supervisor_reads(connection.supervisor) == "fine");
}

TEST_CASE_METHOD(VsockDriver, "a receive buffer with no room for data needs a reset") {
  driver.initialize();
  driver.submit(Vsock::kReceive, {{}, {sizeof(VsockHeader)}});
  const Fd supervisor = dial();
  driver.run_until_idle();
  CHECK(driver.driver_error() == virtio::DriverError::kBufferTooSmall);
  driver.initialize();
  CHECK(supervisor_reads(supervisor) == "<end>");
}

TEST_CASE_METHOD(VsockDriver, "the guest gets its buffers back without an interrupt for each") {
  const Connection connection = accept(dial());
  driver.run_until_idle();
  driver.used(Vsock::kTransmit).clear();
  const size_t interrupts = driver.interrupts();
  // Through the register, so that the loop and its timer do not run.
  for (int i = 0; i < 3; ++i) {
    driver.queue(Vsock::kTransmit).add({{"a packet that is ignored"}, {}});
    driver.write(VIRTIO_MMIO_QUEUE_NOTIFY, Vsock::kTransmit);
    driver.handle_interrupt();
  }
  CHECK(driver.interrupts() == interrupts);
  driver.run_until([&] { return driver.used(Vsock::kTransmit).size() >= 3; });
  CHECK(driver.interrupts() == interrupts + 1);
}

TEST_CASE_METHOD(VsockDriver, "streams past the limit are refused, unless one was abandoned") {
  rlimit files{};
  REQUIRE(::getrlimit(RLIMIT_NOFILE, &files) == 0);
  files.rlim_cur = files.rlim_max;
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &files) == 0);
  REQUIRE(files.rlim_cur > 2 * Vsock::kMaxStreams + 64);

  std::vector<Connection> connections;
  std::set<uint32_t> ports;
  while (connections.size() < Vsock::kMaxStreams) {
    connections.push_back({dial(), receive().host_port()});
    ports.insert(connections.back().host_port);
  }
  CHECK(ports.size() == Vsock::kMaxStreams);
  CHECK(supervisor_reads(dial()) == "<end>");

  connections.front().supervisor.reset();
  driver.run_until_idle();
  const Fd supervisor = dial();
  CHECK(receive().host_port() == connections.front().host_port);
  CHECK(receive().operation() == VIRTIO_VSOCK_OP_REQUEST);
}

TEST_CASE_METHOD(VsockDriver, "a machine that runs on after a snapshot keeps its streams") {
  const Connection connection = accept(dial());
  driver.run_until_idle();
  driver.save();
  send_all(connection.supervisor.get(), to_bytes("meanwhile"));
  send_data(connection, "likewise");
  CHECK(nothing_to_receive());
  driver.transport().resume();
  CHECK(receive().data == "meanwhile");
  CHECK(supervisor_reads(connection.supervisor) == "likewise");
  CHECK(driver.used(Vsock::kEvent).empty());
}

TEST_CASE_METHOD(VsockDriver, "a restored guest gets no connection until it has seen the reset") {
  const Connection old = accept(dial());
  driver.run_until_idle();
  driver.restore(driver.save(), make_vsock());
  if (GENERATE(false, true)) {
    // Saved again before the guest has handled the event.
    driver.restore(driver.save(), make_vsock());
  }
  const Fd supervisor = dial();
  CHECK(nothing_to_receive());
  REQUIRE(driver.used(Vsock::kEvent).size() == 1);
  CHECK(driver.wait_used(Vsock::kEvent).written == encode(uint32_t{0}));

  driver.submit(Vsock::kEvent, {{}, {sizeof(virtio_vsock_event)}});
  const Packet request = receive();
  CHECK(request.operation() == VIRTIO_VSOCK_OP_REQUEST);
  CHECK(request.host_port() != old.host_port);
}

TEST_CASE_METHOD(VsockDriver,
                 "a restored guest that had no connection needs no reset and no interrupt") {
  const Connection old = accept(dial());
  send(header_for(old, VIRTIO_VSOCK_OP_RST));
  driver.run_until_idle();
  driver.restore(driver.save(), make_vsock());
  CHECK(driver.read(VIRTIO_MMIO_INTERRUPT_STATUS) == 0);
  CHECK(accept(dial()).host_port != old.host_port);
  CHECK(driver.used(Vsock::kEvent).empty());
}

}  // namespace
}  // namespace hutch::devices
