#include "service/emulator/tunnel.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/codec.h"
#include "base/io.h"
#include "base/size.h"
#include "hutch/error.h"

namespace hutch::emulator {
namespace {

constexpr int64_t kWindow = 512 * kKiB;
constexpr size_t kChunk = 64 * kKiB;

// A reader sees that its peer has gone only after all the peer's bytes are in its socket, so the
// socket must have room for them. SO_SNDBUFFORCE needs CAP_NET_ADMIN, which the relay has. Where it
// fails, the reader sees the end once it has read enough.
void enlarge_send_buffer(int socket) {
  const int size = 16 * kMiB;
  ::setsockopt(socket, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof size);
}

}  // namespace

enum class Tunnel::Kind : uint32_t {
  kOpen,  // The payload is the destination.
  kData,
  kCredit,  // The payload is the number of bytes that the socket has taken.
  kEnd,     // No more data will follow.
  kClose,   // No more data will follow, and no more will be read.
};

struct Tunnel::Stream {
  uint32_t id = 0;
  Fd socket;
  EventLoop::Watch watch;
  // All the epoll events seen so far.
  uint32_t events = 0;

  // From the socket to the link.
  int64_t credit = kWindow;
  bool end_sent = false;

  // From the link to the socket.
  Outbox outbox;
  uint32_t credit_owed = 0;
  bool end_received = false;
  bool close_received = false;

  std::string response_if_lost;
  // Whether the latest bytes came from the socket.
  bool awaits_response = false;
};

Tunnel::Tunnel(EventLoop& loop, Fd link, Dial dial, std::function<void()> on_end)
    : loop_(loop), link_(std::move(link)), dial_(std::move(dial)), on_end_(std::move(on_end)) {
  set_nonblocking(link_.get());
  watch_ = loop_.watch(link_.get(), EPOLLIN, [this](uint32_t events) { on_link_ready(events); });
}

Tunnel::~Tunnel() = default;

void Tunnel::carry(Fd socket, std::string_view destination, std::string response_if_lost) {
  if (link_) {
    const uint32_t id = next_id_++;
    add_stream(id, std::move(socket));
    streams_[id]->response_if_lost = std::move(response_if_lost);
    send(Kind::kOpen, id, destination);
    flush();
  }
}

void Tunnel::close() {
  if (link_) {
    for (const auto& [id, stream] : streams_) {
      if (stream->awaits_response) {
        stream->outbox.append(stream->response_if_lost);
        stream->outbox.flush(stream->socket.get());
      }
    }
    streams_.clear();
    watch_ = {};
    link_.reset();
    on_end_();
  }
}

void Tunnel::on_link_ready(uint32_t events) {
  if (events != EPOLLOUT && !receive()) {
    close();
    return;
  }
  flush();
}

// An error must not reach the loop, which other tunnels share.
bool Tunnel::receive() try {
  if (!incoming_.fill(link_.get())) {
    return false;
  }
  while (const std::optional<Frame> frame = incoming_.next()) {
    handle(*frame);
  }
  return true;
} catch (const Error&) {
  return false;
}

void Tunnel::handle(const Frame& frame) {
  const auto kind = static_cast<Kind>(frame.kind);
  if (kind == Kind::kOpen) {
    accept(frame.subject, frame.payload);
    return;
  }
  // The other end may have sent this frame before it got this end's kClose.
  const auto found = streams_.find(frame.subject);
  if (found == streams_.end()) {
    return;
  }
  Stream& stream = *found->second;
  if (kind == Kind::kData) {
    stream.outbox.append(frame.payload);
    stream.awaits_response = false;
    // After an upgrade the bytes are no longer HTTP.
    if (frame.payload.starts_with("HTTP/1.1 101")) {
      stream.response_if_lost.clear();
    }
  } else if (kind == Kind::kCredit && frame.payload.size() == sizeof(uint32_t)) {
    stream.credit += decode<uint32_t>(to_bytes(frame.payload));
  } else if (kind == Kind::kEnd || kind == Kind::kClose) {
    stream.end_received = true;
    stream.close_received = kind == Kind::kClose;
    if (!stream.outbox.empty()) {
      enlarge_send_buffer(stream.socket.get());
    }
  } else {
    send(Kind::kClose, frame.subject);
    streams_.erase(found);
    return;
  }
  advance(stream);
}

void Tunnel::accept(uint32_t id, std::string_view destination) {
  try {
    add_stream(id, dial_(destination));
  } catch (const std::exception&) {
    // Not only Error: the relay's dial starts a thread, which may throw std::system_error.
    send(Kind::kClose, id);
  }
}

void Tunnel::add_stream(uint32_t id, Fd socket) {
  set_nonblocking(socket.get());
  auto stream = std::make_unique<Stream>();
  stream->id = id;
  stream->socket = std::move(socket);
  const auto on_ready = [this, &stream = *stream](uint32_t events) {
    stream.events |= events;
    advance(stream);
    flush();
  };
  stream->watch =
      loop_.watch(stream->socket.get(), EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, on_ready);
  streams_[id] = std::move(stream);
}

// Moves all the bytes that can move. It may end the stream.
void Tunnel::advance(Stream& stream) {
  const uint32_t id = stream.id;
  write_to_socket(stream);
  if (stream.close_received) {
    if (stream.outbox.empty()) {
      streams_.erase(id);
    }
    return;
  }
  read_from_socket(stream);
  if (stream.end_sent && (stream.events & EPOLLHUP) != 0) {
    send(Kind::kClose, id);
    streams_.erase(id);
  }
}

void Tunnel::write_to_socket(Stream& stream) {
  const size_t waiting = stream.outbox.size();
  stream.outbox.flush(stream.socket.get());
  stream.credit_owed += waiting - stream.outbox.size();
  if (stream.credit_owed >= kWindow / 4) {
    send(Kind::kCredit, stream.id, encode(std::exchange(stream.credit_owed, 0)));
  }
  if (stream.outbox.empty() && std::exchange(stream.end_received, false)) {
    ::shutdown(stream.socket.get(), SHUT_WR);
  }
}

void Tunnel::read_from_socket(Stream& stream) {
  // A writer that has finished has left at most a socket buffer of bytes. Those are sent beyond the
  // window, so that the other end learns of the close even if it is not reading.
  const bool writer_finished = (stream.events & (EPOLLRDHUP | EPOLLHUP)) != 0;
  std::array<char, kChunk> chunk;
  while (!stream.end_sent && (stream.credit > 0 || writer_finished)) {
    const ssize_t count = ::read(stream.socket.get(), chunk.data(), chunk.size());
    if (count > 0) {
      send(Kind::kData, stream.id, {chunk.data(), static_cast<size_t>(count)});
      stream.credit -= count;
      stream.awaits_response = true;
    } else if (count < 0 && errno == EAGAIN) {
      return;
    } else {
      send(Kind::kEnd, stream.id);
      stream.end_sent = true;
    }
  }
}

void Tunnel::send(Kind kind, uint32_t id, std::string_view payload) {
  outgoing_.append(Frame{static_cast<uint32_t>(kind), id, payload});
}

// A link that has failed is noticed by reading it, which also takes in what it still holds.
void Tunnel::flush() {
  outgoing_.flush(link_.get());
  watch_.set_events(outgoing_.empty() ? EPOLLIN : EPOLLIN | EPOLLOUT);
}

}  // namespace hutch::emulator
