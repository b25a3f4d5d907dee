#include "sandbox/store/file_lock.h"

#include <sys/file.h>

#include "base/fail.h"

namespace hutch {

FileLock::FileLock(const Path& path, int operation) : file_(open_file(path, O_RDONLY)) {
  const int result = retry_interrupted([&] { return ::flock(file_.get(), operation); });
  if (result < 0 && errno == EWOULDBLOCK) {
    file_.reset();
  } else {
    check(result, "lock {}", path.native());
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
