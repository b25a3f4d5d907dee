#pragma once

#include <sys/file.h>

#include "base/file.h"
#include "base/io.h"

// flock(2) locks, which the kernel drops when their holder dies.

namespace hutch {

// The lock lasts until every copy of the descriptor is closed. Returns false if `operation` has
// LOCK_NB and someone else holds the lock.
bool lock_file(int fd, int operation);

// Takes the exclusive lock. Returns false if someone else still holds it at the deadline.
bool lock_file_by(int fd, Deadline deadline);

// Opens a file or folder and locks it. The result is empty where lock_file() returns false.
Fd open_locked(const Path& path, int operation);

// Holds a lock, and unlocks it explicitly when destroyed. Closing the descriptor is not enough: a
// child that another thread is starting has a copy of it until its exec.
class FileLock {
 public:
  FileLock() = default;
  // Empty if `operation` has LOCK_NB and the lock is taken.
  FileLock(const Path& path, int operation);
  FileLock(FileLock&&) = default;
  FileLock& operator=(FileLock&& other) noexcept;
  ~FileLock();

  explicit operator bool() const { return static_cast<bool>(file_); }

 private:
  Fd file_;
};

}  // namespace hutch
