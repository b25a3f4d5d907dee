#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/event_loop.h"
#include "hutch/fd.h"

namespace hutch::agent {

// Writes a process's standard input as fast as the process reads it.
class InputWriter {
 public:
  // `sink` is a non-blocking pipe or terminal, or nothing for an input that is closed.
  InputWriter(EventLoop& loop, Fd sink, bool is_terminal, std::function<void()> on_change);

  bool is_open() const { return sink_ && !closing_; }

  // Whether all input so far has been written. Callers wait for this before they add more, which
  // bounds memory.
  bool is_idle() const { return pending_.empty(); }

  void write(std::string_view bytes);

  // How many bytes write() has been given.
  uint64_t size() const { return size_; }

  // Ends the input after what is pending. A terminal stays open, as it does after Ctrl-D.
  void finish();

  // Closes at once.
  void drop();

 private:
  void write_pending();

  EventLoop& loop_;
  Fd sink_;
  EventLoop::Watch watch_;
  bool is_terminal_;
  std::function<void()> on_change_;
  std::string pending_;
  uint64_t size_ = 0;
  bool is_mid_line_ = false;
  bool closing_ = false;
};

}  // namespace hutch::agent
