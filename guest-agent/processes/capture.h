#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/event_loop.h"
#include "guest-agent/processes/job_log.h"
#include "guest-agent/processes/output_buffer.h"
#include "hutch/fd.h"

namespace hutch::agent {

// Reads one output stream of a process into a buffer, no faster than its slowest reader.
class Capture {
 public:
  // `source` is a non-blocking pipe or terminal, or nothing for a stream that stays empty.
  Capture(EventLoop& loop, Fd source, std::function<void()> on_change);

  const OutputBuffer& buffer() const { return buffer_; }
  bool has_ended() const { return !source_; }

  // Reading stops before any byte at or after `offset` would be dropped, which blocks the process.
  // With no offset, the process is never held back.
  void set_slowest_reader(std::optional<uint64_t> offset);

  // The process has exited, so the stream ends with what is in the pipe now. Children that are
  // left can go on writing, which only a log gets.
  void end_with_pending();

  // Appends Hutch's own message about why a command did not start.
  void add_note(std::string_view text) { append(text); }

  // Gives the log what is kept so far, and all that follows.
  void copy_to(std::shared_ptr<JobLog> log);

 private:
  void append(std::string_view bytes);
  uint64_t room() const;
  void read();
  void update_watch();

  EventLoop& loop_;
  Fd source_;
  EventLoop::Watch watch_;
  std::function<void()> on_change_;
  OutputBuffer buffer_;
  std::shared_ptr<JobLog> log_;
  std::optional<uint64_t> slowest_reader_;

  // Set once the process has exited.
  std::optional<uint64_t> size_limit_;
};

}  // namespace hutch::agent
