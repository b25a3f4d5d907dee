#include "base/event_fd.h"

#include <sys/eventfd.h>

#include "base/fail.h"

namespace hutch {

EventFd::EventFd() : fd_(check(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd")) {}

void EventFd::signal() const {
  // This fails only when the counter is full, and then the flag is raised already.
  ::eventfd_write(fd_.get(), 1);
}

bool EventFd::consume() const {
  eventfd_t count = 0;
  return ::eventfd_read(fd_.get(), &count) == 0;
}

}  // namespace hutch
