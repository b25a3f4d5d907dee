#pragma once

#include "hutch/fd.h"

namespace hutch {

// A flag that any thread, or KVM, can raise, and that a loop can wait for. It never blocks.
class EventFd {
 public:
  EventFd();

  void signal() const;

  // Lowers the flag, and returns whether it was raised.
  bool consume() const;

  int fd() const { return fd_.get(); }

 private:
  Fd fd_;
};

}  // namespace hutch
