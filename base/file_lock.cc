#include "base/file_lock.h"

#include <thread>

#include "base/fail.h"

namespace hutch {

bool lock_file(int fd, int operation) {
  const int result = retry_interrupted([&] { return ::flock(fd, operation); });
  return (result == 0 || errno != EWOULDBLOCK) && check(result, "lock a file") == 0;
}

bool lock_file_by(int fd, Deadline deadline) {
  // flock(2) has no timeout, so poll.
  while (!lock_file(fd, LOCK_EX | LOCK_NB)) {
    if (Clock::now() >= deadline) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

Fd open_locked(const Path& path, int operation) {
  Fd file = open_file(path, O_RDONLY);
  try {
    return lock_file(file.get(), operation) ? std::move(file) : Fd();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.native(), error.what());
  }
}

FileLock::FileLock(const Path& path, int operation) : file_(open_locked(path, operation)) {}

FileLock& FileLock::operator=(FileLock&& other) noexcept {
  std::swap(file_, other.file_);
  return *this;
}

FileLock::~FileLock() {
  if (file_) {
    ::flock(file_.get(), LOCK_UN);
  }
}

}  // namespace hutch
