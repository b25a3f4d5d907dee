#include "cli/job/streams.h"

#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <climits>

#include "base/fail.h"
#include "base/io.h"
#include "base/size.h"
#include "cli/foreground.h"
#include "cli/output.h"

namespace hutch::cli {

namespace {

using InputBuffer = std::array<char, 256 * kKiB>;

// A pipe that polls as writable takes PIPE_BUF bytes without blocking, and perhaps no more.
size_t largest_write(int fd) {
  struct stat status{};
  return ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? SIZE_MAX : PIPE_BUF;
}

void write_counting(int fd, std::string_view bytes, uint64_t& written,
                    const std::stop_token& stop) {
  const size_t most = largest_write(fd);
  while (!bytes.empty()) {
    if (!wait_ready(fd, POLLOUT, {})) {
      wait_ready(fd, POLLOUT, kNoDeadline, stop);
    }
    const ssize_t count = ::write(fd, bytes.data(), std::min(bytes.size(), most));
    if (count >= 0 || (errno != EAGAIN && errno != EINTR)) {
      bytes.remove_prefix(check(count, "write the output"));
      written += count;
    }
  }
}

}  // namespace

JobInput::JobInput(const InputProgress& earlier, const std::stop_token& stop) : progress_(earlier) {
  if (earlier.has_ended || earlier.is_typed || earlier.size == 0) {
    return;
  }
  const auto buffer = std::make_unique_for_overwrite<InputBuffer>();
  for (uint64_t left = earlier.size; left > 0;) {
    const std::string_view bytes =
        read_stdin(std::span(*buffer).first(std::min<uint64_t>(left, buffer->size())), stop);
    hasher_.add(to_bytes(bytes));
    left = bytes.empty() ? 0 : left - bytes.size();
  }
  if (hasher_.digest() != earlier.hash) {
    fail(ErrorCode::kConflict,
         "the saved job has had {} bytes of its input, and this launch's input does not begin with "
         "them. Give it the same input from the start, or give --restart",
         earlier.size);
  }
}

void JobInput::feed(const GuestProcesses& processes, const std::string& id, bool may_be_resumed,
                    const std::stop_token& stop) try {
  progress_.is_typed = progress_.is_typed || ::isatty(STDIN_FILENO) != 0;
  const auto buffer = std::make_unique_for_overwrite<InputBuffer>();
  while (!progress_.has_ended) {
    const std::string_view bytes = read_stdin(*buffer, stop);
    if (bytes.empty()) {
      processes.close_stdin(id, stop);
      progress_.has_ended = true;
      return;
    }
    progress_.has_ended = may_be_resumed && !progress_.is_typed
                              ? !processes.write_stdin_at(id, progress_.size, bytes, stop)
                              : !processes.write_stdin(id, bytes, stop);
    progress_.size += bytes.size();
    hasher_.add(to_bytes(bytes));
  }
} catch (const Error& error) {
  if (!stop.stop_requested()) {
    warn(fmt::format("cannot pass the input on: {}", error.what()));
  }
}

InputProgress JobInput::progress() const {
  InputProgress progress = progress_;
  progress.hash = hasher_.digest();
  return progress;
}

void pass_output(ProcessOutput& output, OutputOffsets& written, const std::stop_token& stop) {
  while (const std::optional<OutputChunk> chunk = output.next()) {
    uint64_t& offset = written.of(chunk->stream);
    if (chunk->offset > offset) {
      warn(fmt::format("{} bytes of the job's output were lost", chunk->offset - offset));
    }
    offset = chunk->offset;
    write_counting(chunk->stream == OutputStream::kStdout ? STDOUT_FILENO : STDERR_FILENO,
                   chunk->bytes, offset, stop);
  }
}

}  // namespace hutch::cli
