#include "host/file_lock.h"

#include <sys/file.h>

#include <thread>

#include "base/fail.h"

namespace hutch::host {

bool lock_file(int fd, Deadline deadline) {
  // flock() has no timeout.
  const int operation = deadline == kNoDeadline ? LOCK_EX : LOCK_EX | LOCK_NB;
  while (retry_interrupted([&] { return ::flock(fd, operation); }) < 0) {
    if (errno != EWOULDBLOCK) {
      fail_errno(errno, "lock a file");
    }
    if (Clock::now() >= deadline) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

}  // namespace hutch::host
