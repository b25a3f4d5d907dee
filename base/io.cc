#include "base/io.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/cancel.h"
#include "base/event_fd.h"
#include "base/fail.h"
#include "base/mapping.h"
#include "base/size.h"

namespace hutch {
namespace {

int milliseconds_until(Deadline deadline) {
  if (deadline == kNoDeadline) {
    return -1;
  }
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX));
}

bool poll_until(std::span<pollfd> fds, Deadline deadline) {
  const auto poll = [&] { return ::poll(fds.data(), fds.size(), milliseconds_until(deadline)); };
  return check(retry_interrupted(poll), "wait for a descriptor") > 0;
}

}  // namespace

size_t read_some(int fd, MutableBytes buffer) {
  return check(retry_interrupted([&] { return ::read(fd, buffer.data(), buffer.size()); }), "read");
}

void read_exact(int fd, MutableBytes buffer) {
  while (!buffer.empty()) {
    const size_t count = read_some(fd, buffer);
    if (count == 0) {
      fail(ErrorCode::kDisconnected, "the other end closed the stream");
    }
    buffer = buffer.subspan(count);
  }
}

void write_all(int fd, Bytes data) {
  while (!data.empty()) {
    const auto write = [&] { return ::write(fd, data.data(), data.size()); };
    data = data.subspan(check(retry_interrupted(write), "write"));
  }
}

void read_in_chunks(int fd, const std::function<void(Bytes)>& consume) {
  const Mapping buffer = Mapping::anonymous(kMiB);
  size_t filled = 0;
  while (const size_t count = read_some(fd, buffer.bytes().subspan(filled))) {
    filled += count;
    if (filled == kMiB) {
      consume(buffer.bytes());
      filled = 0;
    }
  }
  consume(buffer.bytes().first(filled));
}

void send_all(int socket, Bytes data) {
  while (!data.empty()) {
    const auto send = [&] { return ::send(socket, data.data(), data.size(), MSG_NOSIGNAL); };
    data = data.subspan(check(retry_interrupted(send), "send"));
  }
}

void read_at(int fd, uint64_t offset, MutableBytes buffer) {
  while (!buffer.empty()) {
    const auto read = [&] {
      return ::pread(fd, buffer.data(), buffer.size(), static_cast<off_t>(offset));
    };
    const size_t count = check(retry_interrupted(read), "read");
    if (count == 0) {
      fail(ErrorCode::kMalformedData, "the file is cut short before byte {}", offset);
    }
    buffer = buffer.subspan(count);
    offset += count;
  }
}

void write_at(int fd, uint64_t offset, Bytes data) {
  while (!data.empty()) {
    const auto write = [&] {
      return ::pwrite(fd, data.data(), data.size(), static_cast<off_t>(offset));
    };
    const size_t count = check(retry_interrupted(write), "write");
    data = data.subspan(count);
    offset += count;
  }
}

bool wait_ready(int fd, short events, Deadline deadline, const std::stop_token& stop) {
  if (!stop.stop_possible()) {
    pollfd only{.fd = fd, .events = events};
    return poll_until({&only, 1}, deadline);
  }
  const EventFd stopped;
  const std::stop_callback on_stop(stop, [&] { stopped.signal(); });
  std::array fds{pollfd{.fd = fd, .events = events}, pollfd{.fd = stopped.fd(), .events = POLLIN}};
  const bool ready = poll_until(fds, deadline);
  throw_if_cancelled(stop);
  return ready;
}

Fd duplicate(int fd) {
  return Fd(check(::fcntl(fd, F_DUPFD_CLOEXEC, 0), "duplicate a descriptor"));
}

void set_nonblocking(int fd, bool nonblocking) {
  const int flags = check(::fcntl(fd, F_GETFL), "read a descriptor's flags");
  const int wanted = nonblocking ? (flags | O_NONBLOCK) : (flags & ~O_NONBLOCK);
  check(::fcntl(fd, F_SETFL, wanted), "set a descriptor's flags");
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  check(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  return {.reader = Fd(ends[0]), .writer = Fd(ends[1])};
}

}  // namespace hutch
