#include "base/file_lock.h"

#include <thread>

#include "base/fail.h"

namespace hutch {
namespace {

constexpr std::chrono::milliseconds kLockPollInterval(20);

}  // namespace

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
    std::this_thread::sleep_for(kLockPollInterval);
  }
  return true;
}

FileLock::FileLock(const Path& path, int operation, const std::stop_token& stop) {
  CloseOnFork file([&] { return open_file(path, O_RDONLY); });
  try {
    // flock(2) cannot be cancelled, so poll.
    while (stop.stop_possible() && !lock_file(file.get(), operation | LOCK_NB)) {
      wait_ready(-1, 0, Clock::now() + kLockPollInterval, stop);
    }
    if (lock_file(file.get(), operation)) {
      file_ = std::move(file);
    }
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.native(), error.what());
  }
}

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
