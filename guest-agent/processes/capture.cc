#include "guest-agent/processes/capture.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "base/format.h"
#include "base/size.h"

namespace hutch::agent {
namespace {

// The most that a pipe holds: see pipe-max-size in pipe(7).
constexpr uint64_t kMaxPendingSize = kMiB;

struct Reading {
  std::string_view bytes;
  bool has_ended = false;
};

// The bytes are valid until the next call. A terminal ends with EIO.
Reading read_available(int source, uint64_t max_size) {
  static std::array<char, 64 * kKiB> scratch;
  const ssize_t count = ::read(source, scratch.data(), std::min(max_size, scratch.size()));
  if (count > 0) {
    return {.bytes = {scratch.data(), static_cast<size_t>(count)}};
  }
  return {.has_ended = count == 0 || errno != EAGAIN};
}

// Keeps a pipe open and empty until its last writer has gone.
void drain_all(EventLoop& loop, Fd source, const std::shared_ptr<JobLog>& log) {
  struct Drain {
    Fd source;
    EventLoop::Watch watch;
  };
  const auto drain = std::make_shared<Drain>(Drain{std::move(source)});
  drain->watch = loop.watch(drain->source.get(), EPOLLIN, [drain, log](uint32_t) {
    const Reading reading = read_available(drain->source.get(), UINT64_MAX);
    if (log) {
      log->append(reading.bytes);
    }
    if (reading.has_ended) {
      drain->watch = {};
    }
  });
}

}  // namespace

Capture::Capture(EventLoop& loop, Fd source, std::function<void()> on_change)
    : loop_(loop), source_(std::move(source)), on_change_(std::move(on_change)) {
  update_watch();
}

void Capture::set_slowest_reader(std::optional<uint64_t> offset) {
  slowest_reader_ = offset;
  if (size_limit_) {
    read();
  }
  update_watch();
}

void Capture::end_with_pending() {
  size_limit_ = buffer_.size() + kMaxPendingSize;
  read();
}

void Capture::copy_to(std::shared_ptr<JobLog> log) {
  log_ = std::move(log);
  for (uint64_t offset = 0; offset < buffer_.size();) {
    const OutputBuffer::Piece piece = buffer_.read(offset);
    if (piece.offset > offset) {
      log_->add_note(fmt::format("... {} bytes cut here ...", piece.offset - offset));
    }
    log_->append(piece.bytes);
    offset = piece.offset + piece.bytes.size();
  }
}

void Capture::append(std::string_view bytes) {
  buffer_.append(bytes);
  if (log_) {
    log_->append(bytes);
  }
}

uint64_t Capture::room() const {
  return slowest_reader_ ? buffer_.room_for_reader_at(*slowest_reader_) : UINT64_MAX;
}

// While the process runs, read once in each turn of the loop, to be fair to other processes. After
// its exit, read until the pipe is empty, which marks the end.
void Capture::read() {
  while (source_ && room() > 0) {
    const Reading reading = read_available(source_.get(), room());
    append(reading.bytes);
    if (reading.has_ended) {
      watch_ = {};
      source_.reset();
    } else if (size_limit_ && (reading.bytes.empty() || buffer_.size() >= *size_limit_)) {
      watch_ = {};
      drain_all(loop_, std::move(source_), log_);
    }
    on_change_();
    if (!size_limit_) {
      break;
    }
  }
  update_watch();
}

// epoll reports EPOLLHUP whatever events were asked for (epoll_ctl(2)), so to pause, the watch must
// be removed.
void Capture::update_watch() {
  if (!source_ || room() == 0) {
    watch_ = {};
  } else if (!watch_) {
    watch_ = loop_.watch(source_.get(), EPOLLIN, [this](uint32_t) { read(); });
  }
}

}  // namespace hutch::agent
