#pragma once

#include <csignal>
#include <initializer_list>
#include <stop_token>

#include "hutch/fd.h"

namespace hutch::cli {

// Thrown to end the program by this signal once destructors have run, so that a shell sees what it
// would of any interrupted program, and leaves its loop.
struct Interrupted {
  int signal = 0;
};

[[noreturn]] void die_by(int signal);

// Holds back signals for the rest of the program's life, so that they can be read like input. Make
// this before any thread, since threads inherit the mask. A write to a closed pipe then throws.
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
