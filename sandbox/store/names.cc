#include "sandbox/store/names.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/io.h"
#include "hutch/error.h"
#include "sandbox/store/hash.h"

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

Path Names::file_of(std::string_view name) const {
  return folder_ / sha256_of(name);
}

std::optional<std::string> Names::read_id(const Path& file) const {
  std::string id = read_file_if_present(file).value_or("");
  return store_.has(Store::Kind::kSandbox, id) ? std::optional(std::move(id)) : std::nullopt;
}

std::optional<std::string> Names::find(std::string_view name) const {
  return read_id(file_of(name));
}

FileLock Names::lock(std::string_view name, const std::stop_token& stop) const {
  make_private_directories(folder_);
  // remove_unused() may delete the file until it is locked.
  for (;;) {
    open_file(file_of(name), O_RDONLY | O_CREAT);
    if (FileLock lock = lock_if_linked(file_of(name), LOCK_EX, stop)) {
      return lock;
    }
  }
}

// The file is written in place, since it bears the lock. A part of an id leaves the name free.
void Names::assign(std::string_view name, const std::string& id) const {
  const Fd file = open_file(file_of(name), O_WRONLY | O_TRUNC);
  write_all(file.get(), to_bytes(id));
  sync_file(file.get());
  sync_directory(folder_);
  sync_directory(store_.root());
}

void Names::remove_unused() const {
  for (const Path& file : file_exists(folder_) ? list_folder(folder_) : std::vector<Path>()) {
    const FileLock lock = read_id(file) ? FileLock() : lock_if_linked(file, LOCK_EX | LOCK_NB, {});
    if (lock && !read_id(file)) {
      remove_file(file);
    }
  }
}

}  // namespace hutch
