#pragma once

#include <unistd.h>

#include <cstring>
#include <string>

#include "base/io.h"
#include "base/random.h"
#include "base/unix_socket.h"
#include "devices/vsock/vsock.h"
#include "tests/unit/virtio/fake_driver.h"

namespace hutch::devices {

// The guest's side of virtio-vsock, and the supervisor's socket.
struct VsockDriver {
  static constexpr uint32_t kPort = 1024;
  static constexpr size_t kReceiveBufferSize = 3776;

  struct Packet {
    VsockHeader header;
    std::string data;

    int operation() const { return header.op; }
    uint32_t flags() const { return header.flags; }
    uint32_t host_port() const { return header.src_port; }
  };

  // Both ends of one stream.
  struct Connection {
    Fd supervisor;
    uint32_t host_port = 0;
    uint32_t buffer_size = 256 << 10;
    uint32_t forwarded = 0;
  };

  VsockDriver() {
    driver.slot().plug(make_vsock());
    driver.initialize();
    for (size_t i = 0; i < 8; ++i) {
      driver.submit(Vsock::kEvent, {{}, {sizeof(virtio_vsock_event)}});
    }
    refill();
  }
  VsockDriver(const VsockDriver&) = delete;
  VsockDriver& operator=(const VsockDriver&) = delete;
  ~VsockDriver() { ::unlink(path.c_str()); }

  std::unique_ptr<Vsock> make_vsock() { return std::make_unique<Vsock>(loop, listen_unix(path)); }

  void refill() {
    while (driver.queue(Vsock::kReceive).free_descriptors() > 0) {
      driver.submit(Vsock::kReceive, {{}, {kReceiveBufferSize}});
    }
  }

  Packet receive() {
    const virtio::FakeQueue::Used used = driver.wait_used(Vsock::kReceive);
    Packet packet{{}, used.written.substr(sizeof(VsockHeader), used.length - sizeof(VsockHeader))};
    std::memcpy(&packet.header, used.written.data(), sizeof(VsockHeader));
    refill();
    return packet;
  }

  bool nothing_to_receive() {
    driver.run_until_idle();
    return driver.used(Vsock::kReceive).empty();
  }

  static VsockHeader header_for(const Connection& connection, uint16_t operation) {
    return {.src_cid = kGuestCid,
            .dst_cid = kHostCid,
            .src_port = kPort,
            .dst_port = connection.host_port,
            .type = VIRTIO_VSOCK_TYPE_STREAM,
            .op = operation,
            .buf_alloc = connection.buffer_size,
            .fwd_cnt = connection.forwarded};
  }

  void send(const VsockHeader& header, const std::string& data = {}) {
    driver.run_until([&] { return driver.queue(Vsock::kTransmit).free_descriptors() > 0; });
    driver.used(Vsock::kTransmit).clear();
    driver.submit(Vsock::kTransmit,
                  {{std::string(to_string_view(bytes_of(header))), data}, {}, true});
  }

  void send_data(const Connection& connection, const std::string& data) {
    VsockHeader header = header_for(connection, VIRTIO_VSOCK_OP_RW);
    header.len = data.size();
    send(header, data);
  }

  void send_shutdown(const Connection& connection, uint32_t flags) {
    VsockHeader header = header_for(connection, VIRTIO_VSOCK_OP_SHUTDOWN);
    header.flags = flags;
    send(header);
  }

  // The supervisor's half of connecting.
  Fd dial(std::string_view data = {}) const {
    Fd supervisor = connect_unix(path);
    send_all(supervisor.get(), to_bytes(encode(kPort).append(data)));
    set_nonblocking(supervisor.get());
    return supervisor;
  }

  // The guest's half.
  Connection accept(Fd supervisor, uint32_t buffer_size = 256 << 10) {
    Connection connection{std::move(supervisor), receive().host_port(), buffer_size};
    send(header_for(connection, VIRTIO_VSOCK_OP_RESPONSE));
    return connection;
  }

  // All that the supervisor can read now. "<end>" stands for the end of the stream.
  std::string supervisor_reads(const Fd& supervisor) {
    std::string all;
    std::string chunk(64 << 10, '\0');
    for (;;) {
      driver.run_until_idle();
      const ssize_t size = ::read(supervisor.get(), chunk.data(), chunk.size());
      if (size <= 0) {
        return size < 0 && errno == EAGAIN ? all : all + "<end>";
      }
      all.append(chunk, 0, size);
    }
  }

  Path path = std::filesystem::temp_directory_path() / ("hutch-vsock-" + random_id());
  EventLoop loop;
  virtio::FakeGuest guest;
  virtio::FakeDriver driver{loop, guest};
};

}  // namespace hutch::devices
