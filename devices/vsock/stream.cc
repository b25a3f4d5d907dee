#include "devices/vsock/stream.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>

namespace hutch::devices {
namespace {

constexpr uint32_t kNoReceive = VIRTIO_VSOCK_SHUTDOWN_RCV;
constexpr uint32_t kNoSend = VIRTIO_VSOCK_SHUTDOWN_SEND;
constexpr uint32_t kBothWays = kNoReceive | kNoSend;

constexpr uint32_t kSocketEvents = EPOLLIN | EPOLLRDHUP | EPOLLET;

// The most that one stream sends in its turn. It is also the most that Linux takes in one packet
// (VIRTIO_VSOCK_MAX_PKT_BUF_SIZE).
constexpr size_t kMaxRead = 64 << 10;

}  // namespace

VsockStream::VsockStream(EventLoop& loop, Fd socket, uint32_t host_port,
                         std::function<void()> on_change)
    : socket_(std::move(socket)), host_port_(host_port) {
  auto handler = [this, on_change = std::move(on_change)](uint32_t events) {
    on_socket_events(events);
    on_change();
  };
  watch_ = loop.watch(socket_.get(), kSocketEvents, std::move(handler));
}

bool VsockStream::known_to_guest() const {
  return phase_ == Phase::kConnecting || phase_ == Phase::kOpen || phase_ == Phase::kResetDue;
}

void VsockStream::on_socket_events(uint32_t events) {
  hung_up_ = hung_up_ || (events & (EPOLLHUP | EPOLLERR)) != 0;
  eof_pending_ = eof_pending_ || hung_up_ || (events & EPOLLRDHUP) != 0;
  readable_ = readable_ || eof_pending_ || (events & EPOLLIN) != 0;
  if (phase_ == Phase::kAwaitingPort) {
    read_port();
  }
  if (!backlog_.empty()) {
    flush_backlog();
  }
}

void VsockStream::read_port() {
  const MutableBytes rest = mutable_bytes_of(guest_port_).subspan(port_bytes_read_);
  const ssize_t size = ::read(socket_.get(), rest.data(), rest.size());
  port_bytes_read_ += std::max<ssize_t>(size, 0);
  if (port_bytes_read_ == sizeof(guest_port_)) {
    phase_ = Phase::kRequestDue;
  } else if (eof_pending_) {
    phase_ = Phase::kClosed;
  }
}

// --- From the guest to the supervisor. ---

void VsockStream::receive(const VsockHeader& header, virtio::Reader& payload) {
  guest_buffer_size_ = header.buf_alloc;
  guest_forwarded_ = header.fwd_cnt;
  const bool open = phase_ == Phase::kOpen;
  if (header.op == VIRTIO_VSOCK_OP_RST) {
    // The backlog is still delivered, because Linux also sends a reset 8 s after a clean close that
    // has had no answer (VSOCK_CLOSE_TIMEOUT).
    phase_ = Phase::kClosed;
  } else if (header.op == VIRTIO_VSOCK_OP_RESPONSE && phase_ == Phase::kConnecting) {
    phase_ = Phase::kOpen;
  } else if (header.op == VIRTIO_VSOCK_OP_RW && open) {
    receive_data(header.len, payload);
  } else if (header.op == VIRTIO_VSOCK_OP_SHUTDOWN && open) {
    receive_shutdown(header.flags);
  } else if (header.op == VIRTIO_VSOCK_OP_CREDIT_REQUEST) {
    credit_requested_ = true;
  } else if (header.op != VIRTIO_VSOCK_OP_CREDIT_UPDATE) {
    phase_ = Phase::kResetDue;
  }
}

void VsockStream::receive_data(uint32_t size, virtio::Reader& payload) {
  const bool within_credit = size <= kBufferSize - backlog_.size();
  if (!within_credit || size > payload.remaining() || (guest_shutdown_ & kNoSend) != 0) {
    phase_ = Phase::kResetDue;
    return;
  }
  const size_t written = backlog_.empty() ? write_to_socket(payload.vectors(size)) : 0;
  if (written < size) {
    payload.skip(written);
    backlog_.resize(backlog_.size() + size - written);
    payload.read(to_mutable_bytes(backlog_).last(size - written));
    watch_.set_events(kSocketEvents | EPOLLOUT);
  }
}

void VsockStream::receive_shutdown(uint32_t flags) {
  guest_shutdown_ |= flags & kBothWays;
  if (guest_shutdown_ == kBothWays) {
    phase_ = Phase::kResetDue;  // A clean close ends with our reset (virtio 1.2, 5.10.6.5).
  } else if (guest_shutdown_ == kNoReceive) {
    ::shutdown(socket_.get(), SHUT_RD);
  } else if (guest_shutdown_ == kNoSend && backlog_.empty()) {
    ::shutdown(socket_.get(), SHUT_WR);
  }
}

// Returns how many bytes were written, or dropped because the supervisor no longer reads.
size_t VsockStream::write_to_socket(std::vector<iovec> vectors) {
  const msghdr message{.msg_iov = vectors.data(), .msg_iovlen = vectors.size()};
  const ssize_t result = ::sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
  size_t size = std::max<ssize_t>(result, 0);
  if (result < 0 && errno != EAGAIN) {
    host_shutdown_ |= kNoReceive;
    size = virtio::Cursor(std::move(vectors)).remaining();
  }
  forwarded_ += size;
  return size;
}

void VsockStream::flush_backlog() {
  backlog_.erase(0, write_to_socket({{backlog_.data(), backlog_.size()}}));
  if (backlog_.empty()) {
    backlog_.shrink_to_fit();
    watch_.set_events(kSocketEvents);
    if ((guest_shutdown_ & kNoSend) != 0) {
      ::shutdown(socket_.get(), SHUT_WR);
    }
  }
}

// --- From the supervisor to the guest. ---

uint32_t VsockStream::guest_credit() const {
  const uint32_t unread = sent_ - guest_forwarded_;
  return guest_buffer_size_ > unread ? guest_buffer_size_ - unread : 0;
}

uint32_t VsockStream::host_shutdown() const {
  if (!hung_up_) {
    return host_shutdown_;
  }
  // What the supervisor wrote before it hung up is still delivered, if the guest wants it.
  return host_shutdown_ | ((guest_shutdown_ & kNoReceive) != 0 ? kBothWays : kNoReceive);
}

std::optional<uint16_t> VsockStream::next_operation() const {
  if (phase_ == Phase::kRequestDue) {
    return VIRTIO_VSOCK_OP_REQUEST;
  }
  if (phase_ == Phase::kResetDue) {
    return VIRTIO_VSOCK_OP_RST;
  }
  if (phase_ != Phase::kOpen) {
    return std::nullopt;
  }
  const bool flowing = (host_shutdown_ & kNoSend) == 0 && (guest_shutdown_ & kNoReceive) == 0;
  if (flowing && readable_ && guest_credit() > 0) {
    return VIRTIO_VSOCK_OP_RW;
  }
  if (host_shutdown() != host_shutdown_told_) {
    return VIRTIO_VSOCK_OP_SHUTDOWN;
  }
  // An update costs an interrupt, so it waits until half the window is used. Linux narrows the
  // window to its own buffer's size (virtio_transport_tx_buf_size()).
  const uint32_t window = std::min(kBufferSize, guest_buffer_size_);
  if (credit_requested_ || forwarded_ - forwarded_told_ > window / 2) {
    return VIRTIO_VSOCK_OP_CREDIT_UPDATE;
  }
  return std::nullopt;
}

void VsockStream::send(virtio::ReceiveBuffers& buffers) {
  const std::optional<uint16_t> operation = next_operation();
  if (!operation) {
    return;
  }
  if (operation == VIRTIO_VSOCK_OP_RW) {
    send_data(buffers);
    return;
  }
  send_packet(buffers.take(), *operation, 0);
  if (operation == VIRTIO_VSOCK_OP_REQUEST) {
    phase_ = Phase::kConnecting;
  } else if (operation == VIRTIO_VSOCK_OP_RST) {
    phase_ = Phase::kClosed;
  } else if (operation == VIRTIO_VSOCK_OP_SHUTDOWN) {
    host_shutdown_told_ = host_shutdown();
    // A guest with unread data never answers this, and an answer would tell us nothing.
    if (host_shutdown_told_ == kBothWays) {
      phase_ = Phase::kClosed;
    }
  }
}

// Linux's receive buffers hold under 4 KiB each, so one readv() fills many. It leaves room for a
// header at the start of each.
void VsockStream::send_data(virtio::ReceiveBuffers& buffers) {
  const size_t limit = std::min<size_t>(guest_credit(), kMaxRead);
  std::vector<iovec> vectors;
  size_t room = 0;
  for (size_t i = 0; room < limit && vectors.size() + virtio::kMaxQueueSize <= IOV_MAX; ++i) {
    const virtio::Writer* buffer = buffers.peek(i);
    if (buffer == nullptr) {
      break;
    }
    virtio::Writer payload = *buffer;
    payload.skip(sizeof(VsockHeader));
    std::ranges::copy(payload.vectors(limit - room), std::back_inserter(vectors));
    room = std::min(room + payload.remaining(), limit);
  }

  const ssize_t result = ::readv(socket_.get(), vectors.data(), static_cast<int>(vectors.size()));
  if (result == 0 || (result < 0 && errno != EAGAIN)) {
    host_shutdown_ |= kNoSend;
  }
  size_t left = std::max<ssize_t>(result, 0);
  // A short read has emptied the socket. But if epoll has already reported the end of the stream,
  // it will not do so again, so one more read is needed to see that end.
  readable_ = left == room || (left > 0 && eof_pending_);
  while (left > 0) {
    virtio::Chain chain = buffers.take();
    const size_t size = std::min(left, chain.writer().remaining() - sizeof(VsockHeader));
    send_packet(std::move(chain), VIRTIO_VSOCK_OP_RW, size);
    left -= size;
  }
}

// The payload is already in place.
void VsockStream::send_packet(virtio::Chain chain, uint16_t operation, uint32_t size) {
  const VsockHeader header{
      .src_cid = kHostCid,
      .dst_cid = kGuestCid,
      .src_port = host_port_,
      .dst_port = guest_port_,
      .len = size,
      .type = VIRTIO_VSOCK_TYPE_STREAM,
      .op = operation,
      .flags = operation == VIRTIO_VSOCK_OP_SHUTDOWN ? host_shutdown() : 0,
      .buf_alloc = kBufferSize,
      .fwd_cnt = forwarded_,
  };
  chain.writer().write(bytes_of(header));
  chain.writer().skip(size);
  sent_ += size;
  forwarded_told_ = forwarded_;
  credit_requested_ = false;
}

}  // namespace hutch::devices
