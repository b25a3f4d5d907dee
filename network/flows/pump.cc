#include "network/flows/pump.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>

#include "base/fail.h"
#include "base/size.h"

namespace hutch::network {
namespace {

constexpr int kRoundsPerTurn = 8;
constexpr int kPipeSize = 256 * kKiB;
constexpr size_t kPeekSize = 64 * kKiB;

// All the pumps on a loop share one empty pipe.
thread_local std::optional<Pipe> spare_pipe;  // NOLINT(*-avoid-non-const-global-variables)

Pipe take_pipe() {
  if (spare_pipe) {
    return *std::exchange(spare_pipe, std::nullopt);
  }
  Pipe pipe = make_pipe();
  // This fails for a user who is over pipe-user-pages-soft (pipe(7)). A small pipe is only slower.
  ::fcntl(pipe.writer.get(), F_SETPIPE_SZ, kPipeSize);
  return pipe;
}

// Nothing if it would block.
std::optional<size_t> try_splice(int from, int to, size_t size) {
  const ssize_t moved = ::splice(from, nullptr, to, nullptr, size, SPLICE_F_NONBLOCK);
  if (moved < 0 && errno == EAGAIN) {
    return std::nullopt;
  }
  return check(moved, "relay");
}

// Nothing if it would block.
std::optional<std::string_view> try_peek(int source, std::span<char> buffer) {
  const ssize_t size = ::recv(source, buffer.data(), buffer.size(), MSG_PEEK | MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) {
    return std::nullopt;
  }
  return std::string_view(buffer.data(), check(size, "relay"));
}

}  // namespace

Pump::Pump(EventLoop& loop, Meter& meter, ReplyTracker& tracker, Side speaker,
           std::function<void()> resume)
    : loop_(loop),
      meter_(meter),
      tracker_(tracker),
      speaker_(speaker),
      resume_(std::move(resume)) {}

// Otherwise a read would skip the urgent byte.
void Pump::prepare(int socket) {
  const int on = 1;
  ::setsockopt(socket, SOL_SOCKET, SO_OOBINLINE, &on, sizeof on);
}

void Pump::run(int source, int sink) {
  for (int round = 0; drain(sink) && !is_done_ && !waiter_; ++round) {
    if (round == kRoundsPerTurn) {
      waiter_ = std::make_shared<Meter::Waiter::element_type>(resumption());
      loop_.post([waiting = std::weak_ptr(waiter_)] {
        if (const Meter::Waiter waiter = waiting.lock()) {
          (*waiter)();
        }
      });
    } else if (!fill(source, sink)) {
      break;
    }
  }
  if (pipe_ && bytes_in_pipe_ == 0) {
    spare_pipe = std::exchange(pipe_, std::nullopt);
  }
}

// Returns whether the source gave anything.
bool Pump::fill(int source, int sink) {
  size_t allowance = meter_.allowance();
  if (allowance == 0) {
    waiter_ = meter_.wait(resumption());
    return false;
  }
  std::array<char, kPeekSize> buffer;  // NOLINT(*-member-init): filled by recv()
  std::optional<std::string_view> peeked = std::string_view();
  if (tracker_.reads_bytes()) {
    peeked = try_peek(source, std::span(buffer).first(std::min(allowance, kPeekSize)));
    if (!peeked) {
      return false;
    }
    // Splice no more than the tracker has seen. At the end of the stream ask for one byte, so that
    // splice(2) returns 0.
    allowance = std::max<size_t>(peeked->size(), 1);
  }
  if (!pipe_) {
    pipe_ = take_pipe();
  }
  const std::optional<size_t> taken = try_splice(source, pipe_->writer.get(), allowance);
  if (taken.value_or(0) == 0 && ::sockatmark(source) == 1) {
    return pass_urgent_byte(source, sink);
  }
  if (taken == 0) {
    ::shutdown(sink, SHUT_WR);
    is_done_ = true;
  }
  bytes_in_pipe_ = taken.value_or(0);
  meter_.spend(bytes_in_pipe_);
  if (bytes_in_pipe_ > 0) {
    tracker_.see(speaker_, peeked->substr(0, bytes_in_pipe_), Clock::now());
  }
  return bytes_in_pipe_ > 0;
}

// splice(2) stops at TCP's urgent mark (tcp_read_sock() in net/ipv4/tcp.c), as if the stream were
// empty or had ended. Only a read gets past it. The byte goes on as urgent, as it came.
bool Pump::pass_urgent_byte(int source, int sink) {
  char byte = 0;
  const std::optional<std::string_view> urgent = try_peek(source, {&byte, 1});
  if (!urgent) {
    return false;
  }
  if (urgent->empty()) {
    fail(ErrorCode::kDisconnected, "the connection ended before its urgent byte");
  }
  const ssize_t sent = ::send(sink, &byte, 1, MSG_OOB | MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 && errno == EAGAIN) {
    return false;
  }
  check(sent, "relay");
  check(::recv(source, &byte, 1, MSG_DONTWAIT), "relay");
  meter_.spend(1);
  return true;
}

// Returns whether the sink took everything.
bool Pump::drain(int sink) {
  while (bytes_in_pipe_ > 0) {
    const std::optional<size_t> given = try_splice(pipe_->reader.get(), sink, bytes_in_pipe_);
    if (!given) {
      return false;
    }
    bytes_in_pipe_ -= *given;
  }
  return true;
}

std::function<void()> Pump::resumption() {
  // Resuming may destroy this pump, so the closure holds its own copy of `resume_`.
  return [this, resume = resume_] {
    waiter_.reset();
    resume();
  };
}

}  // namespace hutch::network
