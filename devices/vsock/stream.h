#pragma once

#include <linux/virtio_vsock.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "hutch/fd.h"
#include "virtio/receive_buffers.h"

namespace hutch::devices {

using VsockHeader = virtio_vsock_hdr;

inline constexpr uint64_t kHostCid = 2;
inline constexpr uint64_t kGuestCid = 3;

// One connection: a Unix socket of the supervisor's on one side, and vsock packets on the other.
//
// Bytes go straight between the socket and the guest's buffers. Only what the socket will not take
// at once is kept here, and the credit that the guest is given bounds that.
class VsockStream {
 public:
  static constexpr uint32_t kBufferSize = 256 << 10;

  // `on_change` is called when the socket may have changed has_packet() or finished().
  VsockStream(EventLoop& loop, Fd socket, uint32_t host_port, std::function<void()> on_change);
  VsockStream(const VsockStream&) = delete;
  VsockStream& operator=(const VsockStream&) = delete;

  // Whether the guest may have a socket for this stream.
  bool known_to_guest() const;
  bool supervisor_gone() const { return hung_up_; }
  bool finished() const { return phase_ == Phase::kClosed && backlog_.empty(); }
  uint32_t guest_port() const { return guest_port_; }

  // A packet from the guest, while known_to_guest().
  void receive(const VsockHeader& header, virtio::Reader& payload);

  bool has_packet() const { return next_operation().has_value(); }

  // Sends one control packet or one read's worth of data. `buffers` has at least one buffer.
  void send(virtio::ReceiveBuffers& buffers);

 private:
  enum class Phase : uint8_t {
    kAwaitingPort,
    kRequestDue,
    kConnecting,
    kOpen,
    kResetDue,
    kClosed,
  };

  void on_socket_events(uint32_t events);
  void read_port();

  void receive_data(uint32_t size, virtio::Reader& payload);
  void receive_shutdown(uint32_t flags);
  size_t write_to_socket(std::vector<iovec> vectors);
  void flush_backlog();

  std::optional<uint16_t> next_operation() const;
  uint32_t guest_credit() const;
  uint32_t host_shutdown() const;
  void send_data(virtio::ReceiveBuffers& buffers);
  void send_packet(virtio::Chain chain, uint16_t operation, uint32_t size);

  Fd socket_;
  EventLoop::Watch watch_;
  Phase phase_ = Phase::kAwaitingPort;
  uint32_t host_port_;
  uint32_t guest_port_ = 0;
  size_t port_bytes_read_ = 0;

  // The socket is watched for edges, so these remember its level.
  bool readable_ = false;
  bool eof_pending_ = false;
  bool hung_up_ = false;

  // VIRTIO_VSOCK_SHUTDOWN_* flags.
  uint32_t host_shutdown_ = 0;
  uint32_t host_shutdown_told_ = 0;
  uint32_t guest_shutdown_ = 0;

  // Credit (virtio 1.2, 5.10.6.3). The counts wrap.
  uint32_t sent_ = 0;
  uint32_t guest_forwarded_ = 0;
  uint32_t guest_buffer_size_ = 0;
  uint32_t forwarded_ = 0;
  uint32_t forwarded_told_ = 0;
  bool credit_requested_ = false;

  std::string backlog_;
};

}  // namespace hutch::devices
