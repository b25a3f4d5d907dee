#pragma once

#include <csignal>
#include <initializer_list>
#include <stop_token>

#include "hutch/fd.h"

namespace hutch::cli {

// Thrown to end the program by this signal once destructors have run. A shell then sees an
// interrupted program, and breaks out of its loop.
struct Interrupted {
  int signal = 0;
};

[[noreturn]] void die_by(int signal);

// Blocks signals for the rest of the program's life, and delivers them through a signalfd. Make it
// before any thread, since threads inherit the mask. It blocks SIGPIPE too, so a write to a closed
// pipe throws.
class Signals {
 public:
  explicit Signals(std::initializer_list<int> wanted);

  // Readable while a signal waits.
  int fd() const { return fd_.get(); }
  // Waits for a signal. Returns 0 once a stop is requested.
  int next(const std::stop_token& stop = {}) const;

 private:
  Fd fd_;
};

}  // namespace hutch::cli
