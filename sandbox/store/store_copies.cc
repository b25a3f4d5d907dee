// The part of Store that gives each scope its own copy of the files that all scopes have.
//
// A copy is only a cache, which no manifest names. It is not synced, since a file that comes from
// the disk is hashed before it is used. Its record in checked/ has the time of its last use.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cancel.h"
#include "base/fail.h"
#include "base/size.h"
#include "sandbox/store/store.h"

namespace hutch {
namespace {

constexpr size_t kCopiedAtOnce = 256 * kMiB;

// Unlike flock(2), which guards a file's checks, this lock is never waited for. It lasts for as
// long as any descriptor or mapping does that came from this one.
void mark_as_open(int file) {
  const struct flock lock{.l_type = F_RDLCK};
  check(::fcntl(file, F_OFD_SETLK, &lock), "lock a copy");
}

bool is_marked_as_open(int file) {
  struct flock lock{.l_type = F_WRLCK};
  return ::fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace

Fd Store::open_copy(const StoredFile& file, const std::string& scope, const std::stop_token& stop) {
  StoredFile copy = file;
  copy.name = fmt::format("{}.{}.copy", file.name, hash_of(scope));
  for (bool is_retry = false;; is_retry = true) {
    if (!file_exists(path_of(copy))) {
      make_copy(file, path_of(copy), stop);
    }
    try {
      Fd opened = open(copy, stop);
      mark_as_open(opened.get());
      ::utimensat(AT_FDCWD, (checked_ / copy.name).c_str(), nullptr, 0);
      return opened;
    } catch (const Error& error) {
      const ErrorCode code = error.code();
      if (is_retry || (code != ErrorCode::kSnapshotDamaged && code != ErrorCode::kFileNotFound)) {
        throw;
      }
    }
    remove_file(path_of(copy));
    verify(file, stop);
  }
}

void Store::make_copy(const StoredFile& file, const Path& path, const std::stop_token& stop) {
  // A burst of creates makes one copy.
  const Path record = checked_ / path.filename();
  make_private_directories(checked_);
  const Fd alone = open_file(record, O_RDWR | O_CREAT);
  lock_file(alone.get(), LOCK_EX);
  if (file_exists(path)) {
    return;
  }
  const Fd original = open_unchecked(file);
  const Fd copy = open_file(layers_, O_WRONLY | O_TMPFILE, 0400);
  // copy_file_range(2) makes a reflink on a file system that has them.
  while (check(::copy_file_range(original.get(), nullptr, copy.get(), nullptr, kCopiedAtOnce, 0),
               "copy {} for a tenant", path_of(file).native()) > 0) {
    throw_if_cancelled(stop);
  }
  try {
    link_open_file(copy.get(), path);
  } catch (const Error&) {
    // The garbage collector may have deleted the lock, so that another call made a copy too.
    if (!file_exists(path)) {
      throw;
    }
  }
}

std::vector<Store::Copy> Store::copies() const {
  std::vector<Copy> copies;
  for (const Path& path : list_folder(layers_)) {
    const Fd file(is_copy(path) ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1);
    if (file) {
      std::error_code no_record;
      copies.push_back(
          {.path = path,
           .owner = path.stem().extension().string().erase(0, 1),
           .size = file_size(file.get()),
           .used = std::filesystem::last_write_time(checked_ / path.filename(), no_record),
           .is_open = is_marked_as_open(file.get())});
    }
  }
  return copies;
}

}  // namespace hutch
