#include "sandbox/store/locked_entry.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "hutch/error.h"

namespace hutch {
namespace {

// Empty if the file was deleted before it could be locked.
FileLock lock_if_linked(const Path& file, int operation, const std::stop_token& stop) try {
  FileLock lock(file, operation, stop);
  struct stat status{};
  return lock && ::fstat(lock.fd(), &status) == 0 && status.st_nlink > 0 ? std::move(lock)
                                                                         : FileLock();
} catch (const Error& error) {
  if (error.code() != ErrorCode::kFileNotFound) {
    throw;
  }
  return {};
}

}  // namespace

FileLock lock_entry(const Path& file, const std::stop_token& stop) {
  for (;;) {
    open_file(file, O_RDONLY | O_CREAT);
    if (FileLock lock = lock_if_linked(file, LOCK_EX, stop)) {
      return lock;
    }
  }
}

void remove_entry_if(const Path& file, const std::function<bool()>& is_unused) {
  const FileLock lock = is_unused() ? lock_if_linked(file, LOCK_EX | LOCK_NB, {}) : FileLock();
  if (lock && is_unused()) {
    remove_file(file);
  }
}

}  // namespace hutch
