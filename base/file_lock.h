#pragma once

#include <sys/file.h>

#include "base/close_on_fork.h"
#include "base/file.h"
#include "base/io.h"

// flock(2) locks, which the kernel drops when their holder dies.

namespace hutch {

// The lock lasts until every copy of the descriptor is closed. Returns false if `operation` has
// LOCK_NB and someone else holds the lock.
bool lock_file(int fd, int operation);

// Takes the exclusive lock. Returns false if someone else still holds it at the deadline.
bool lock_file_by(int fd, Deadline deadline);

// Holds a lock, and unlocks it explicitly when destroyed. Closing the descriptor is not enough: a
// child that another thread is starting has a copy of it until its exec.
class FileLock {
 public:
  FileLock() = default;
  // Of a file or a folder. Empty if `operation` has LOCK_NB and the lock is taken.
  FileLock(const Path& path, int operation, const std::stop_token& stop = {});
  FileLock(FileLock&&) = default;
  FileLock& operator=(FileLock&& other) noexcept;
  ~FileLock();

  explicit operator bool() const { return static_cast<bool>(file_); }
  int fd() const { return file_.get(); }

 private:
  CloseOnFork file_;
};

}  // namespace hutch
