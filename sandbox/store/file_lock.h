#pragma once

#include "base/file.h"

namespace hutch {

// flock(2) on a file or folder, which the kernel drops when its holder dies. It ends with this
// object, even while a child that is being started has a copy of the descriptor.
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
