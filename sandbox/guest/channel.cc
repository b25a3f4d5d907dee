#include "sandbox/guest/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/cancel.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"

namespace hutch {
namespace {

// The codes that a guest may give. It must not be able to claim, for example, that its sandbox is
// gone or that the caller has cancelled.
constexpr std::array kGuestCodes{
    ErrorCode::kInvalidArgument,   ErrorCode::kLimitExceeded,    ErrorCode::kConflict,
    ErrorCode::kTimeout,           ErrorCode::kUnavailable,      ErrorCode::kAlreadyExists,
    ErrorCode::kFileNotFound,      ErrorCode::kIsDirectory,      ErrorCode::kNotDirectory,
    ErrorCode::kDirectoryNotEmpty, ErrorCode::kPermissionDenied, ErrorCode::kNoSpace,
    ErrorCode::kOutOfMemory,       ErrorCode::kProcessNotFound,  ErrorCode::kUnsupported,
};

// Escapes as quote() does, except for quotes and backslashes, which the agent has escaped already.
std::string make_printable(std::string_view text) {
  const std::string quoted = quote(text.substr(0, 16 * kKiB));
  std::string printable;
  for (size_t index = 1; index + 1 < quoted.size(); ++index) {
    if (quoted[index] == '\\' && (quoted[index + 1] == '\\' || quoted[index + 1] == '"')) {
      ++index;
    }
    printable += quoted[index];
  }
  return printable;
}

[[noreturn]] void fail_broken() {
  fail(ErrorCode::kDisconnected, "the stream to the sandbox's agent has broken");
}

}  // namespace

void fail_garbage(std::string_view what) {
  fail(ErrorCode::kGuestUnresponsive,
       "the sandbox's agent does not keep to its protocol ({}); stop the sandbox", what);
}

void fail_silent() {
  fail(ErrorCode::kGuestUnresponsive,
       "the sandbox's agent does not answer; try again, or stop the sandbox");
}

void throw_failure(const agent::Frame& failure) {
  const auto told = reply_as<agent::Failure>(failure);
  const ErrorCode code = parse_error_code(told.code).value_or(ErrorCode::kInternal);
  const bool is_allowed = std::ranges::find(kGuestCodes, code) != kGuestCodes.end();
  throw Error(is_allowed ? code : ErrorCode::kInternal, make_printable(told.message));
}

uint64_t new_call_id() {
  uint64_t id = 0;
  fill_random(mutable_bytes_of(id));
  return id;
}

AgentChannel::AgentChannel(Fd stream, size_t read_ahead, std::stop_token stop)
    : stream_(std::move(stream)), reader_(read_ahead), stop_(std::move(stop)) {}

bool AgentChannel::send(std::string_view frame, Deadline deadline) {
  while (!frame.empty()) {
    const ssize_t count =
        ::send(stream_.get(), frame.data(), frame.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      frame.remove_prefix(count);
      is_mid_frame_ = !frame.empty();
    } else if (errno != EAGAIN) {
      fail_broken();
    } else if (!wait_ready(stream_.get(), POLLOUT, deadline, stop_)) {
      return false;
    }
  }
  return true;
}

std::optional<agent::Frame> AgentChannel::receive(Deadline deadline) {
  using Progress = agent::FrameReader::Progress;
  while (Clock::now() < deadline) {
    // wait_ready() checks for a stop too, but an agent that sends without a break never gets us
    // there.
    throw_if_cancelled(stop_);
    try {
      if (std::optional<agent::Frame> frame = reader_.next()) {
        return frame;
      }
    } catch (const Error& error) {
      fail_garbage(error.what());
    }
    const Progress progress = reader_.read_from(stream_.get());
    if (progress == Progress::kEnded) {
      fail_broken();
    }
    if (progress == Progress::kWouldBlock) {
      wait_ready(stream_.get(), POLLIN, deadline, stop_);
    }
  }
  return std::nullopt;
}

void AgentChannel::hang_up(std::optional<Deadline> deadline) noexcept {
  // In the middle of a frame, the agent would take the HangUp for the rest of that frame.
  if (!stream_ || is_mid_frame_) {
    return;
  }
  const agent::FrameHeader header{.type = agent::HangUp::kType};
  if (::send(stream_.get(), &header, sizeof header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
    return;
  }
  // Drain the stream: closing it with output unread would reset it, and could lose the HangUp.
  pollfd readable{.fd = stream_.get(), .events = POLLIN};
  while (deadline && Clock::now() < *deadline) {
    std::array<char, 16 * kKiB> unread;
    if (::poll(&readable, 1, 50) > 0 &&
        ::recv(stream_.get(), unread.data(), unread.size(), MSG_DONTWAIT) <= 0) {
      break;
    }
  }
}

}  // namespace hutch
