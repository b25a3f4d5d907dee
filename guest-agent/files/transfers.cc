#include "guest-agent/files/transfers.h"

#include <linux/magic.h>
#include <sys/fsuid.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"
#include "guest-agent/files/attributes.h"
#include "guest-agent/files/durability.h"
#include "guest-agent/files/paths.h"

namespace hutch::agent {
namespace {

void require_regular(const struct stat& status, std::string_view verb, const Path& path) {
  if (S_ISDIR(status.st_mode)) {
    fail_on(EISDIR, verb, path);
  }
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorCode::kInvalidArgument,
         "cannot {} {}: it is a pipe, socket or device; use a command instead", verb,
         quote(path.native()));
  }
}

// Where a write to `path` would land. That file need not exist.
Path follow_links(const Path& path) {
  constexpr int kMaxLinks = 40;
  Path destination = path;
  for (int links = 0; links < kMaxLinks; ++links) {
    const std::string target = read_link(AT_FDCWD, destination.c_str());
    if (target.empty()) {
      return destination;
    }
    destination = resolve(destination.parent_path(), target);
  }
  fail_on(ELOOP, "write", path);
}

constexpr int kUnnamed = O_RDWR | O_TMPFILE | O_CLOEXEC;

Fd open_on_root_disk(const Path& path) {
  const int user = ::setfsuid(::geteuid());
  Fd file(::open("/", kUnnamed, 0600));
  const int error_number = errno;
  ::setfsuid(user);
  if (!file) {
    fail_on(error_number, "write", path);
  }
  return file;
}

void write_fully(int file, std::string_view bytes, const Path& path) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file, bytes.data(), bytes.size());
    bytes.remove_prefix(check_on(static_cast<int>(count), "write", path));
  }
}

void copy_contents(int from, int to, const Path& path) {
  check_on(static_cast<int>(::lseek(from, 0, SEEK_SET)), "write", path);
  read_in_chunks(from, [&](Bytes chunk) { write_fully(to, to_string_view(chunk), path); });
}

// Nothing if the file is empty or cannot be read, or is a setting in /sys.
Fd back_up(const Path& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct statfs system{};
  if (!file || file_size(file.get()) == 0 || ::fstatfs(file.get(), &system) < 0 ||
      system.f_type == SYSFS_MAGIC) {
    return {};
  }
  Fd copy = open_on_root_disk(path);
  copy_contents(file.get(), copy.get(), path);
  return copy;
}

}  // namespace

Download::Download(Path path, uint64_t offset, uint64_t length)
    : path_(std::move(path)), offset_(offset), length_left_(length) {
  // Merely opening a pipe or a device has effects, so look first.
  struct stat status{};
  check_on(::stat(path_.c_str(), &status), "read", path_);
  require_regular(status, "read", path_);
  constexpr int kFlags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  file_ = Fd(check_on(::open(path_.c_str(), kFlags), "read", path_));
  check_on(::fstat(file_.get(), &status), "read", path_);
  unsent_info_ = describe(path_, status);

  // The kernel refuses a range that ends past the largest offset.
  length_left_ = std::min(length, uint64_t{INT64_MAX} - std::min<uint64_t>(offset, INT64_MAX));

  // One byte more than a small file has, so that its first piece finds its end.
  piece_size_ = std::clamp<uint64_t>(unsent_info_->size + 1, 16 * kKiB, kPieceSize);
}

FilePiece Download::next() {
  FilePiece piece{.info = std::exchange(unsent_info_, std::nullopt)};
  piece.bytes.resize(std::min<uint64_t>(piece_size_, length_left_));
  size_t filled = 0;
  while (filled < piece.bytes.size()) {
    const ssize_t count = ::pread(file_.get(), piece.bytes.data() + filled,
                                  piece.bytes.size() - filled, static_cast<off_t>(offset_));
    if (check_on(static_cast<int>(count), "read", path_) == 0) {
      length_left_ = 0;
      break;
    }
    filled += count;
    offset_ += count;
    length_left_ -= count;
  }
  piece.bytes.resize(filled);
  piece.last = length_left_ == 0;
  return piece;
}

Upload::Upload(Path path, std::optional<uint32_t> mode, std::vector<FileAttribute> attributes)
    : path_(std::move(path)),
      destination_(follow_links(path_)),
      attributes_(std::move(attributes)) {
  struct stat old{};
  const bool replaces = ::stat(destination_.c_str(), &old) == 0;
  if (replaces) {
    require_regular(old, "write", path_);
    mode_ = old.st_mode & ALLPERMS;
    // rename() ignores the old file's permissions, so check them here. A caller who gives a mode is
    // taken to mean to override them.
    if (!mode) {
      check_on(::faccessat(AT_FDCWD, destination_.c_str(), W_OK, AT_EACCESS), "write", path_);
    }
  } else if (errno == ENOENT) {
    make_directories(destination_.parent_path());
  } else {
    fail_on(errno, "write", path_);
  }
  mode_ = mode.value_or(mode_);

  file_ = Fd(::open(destination_.parent_path().c_str(), kUnnamed, 0600));
  if (!file_) {
    if (errno != EOPNOTSUPP &&
        !(replaces && (errno == EACCES || errno == EPERM || errno == EROFS))) {
      fail_on(errno, "write", path_);
    }
    file_ = open_on_root_disk(path_);
    is_beside_ = false;
  } else if (replaces && ::fchown(file_.get(), old.st_uid, old.st_gid) < 0 && !mode) {
    // Only root can give a file away. The set-id bits must not carry over to a different owner.
    mode_ &= ~(S_ISUID | S_ISGID);
  }
  if (!attributes_.empty() && is_beside_) {
    replace_attributes(file_.get(), attributes_, path_);
  }
}

void Upload::append(std::string_view bytes) {
  write_fully(file_.get(), bytes, path_);
}

FileInfo Upload::put_in_place(const std::stop_token& given_up) {
  if (is_beside_) {
    write_back(file_.get(), path_);
    check_on(::fchmod(file_.get(), mode_), "write", path_);
  }
  if (given_up.stop_requested()) {
    fail(ErrorCode::kCancelled, "the write was given up");
  }
  if (is_beside_ && link_in_place()) {
    // inotify did not see the unnamed file being written, and many watchers wait for IN_MODIFY.
    constexpr std::array<timespec, 2> kModifiedNow{{{0, UTIME_OMIT}, {0, UTIME_NOW}}};
    ::utimensat(AT_FDCWD, destination_.c_str(), kModifiedNow.data(), AT_SYMLINK_NOFOLLOW);
  } else {
    copy_in_place();
  }
  struct stat status{};
  check_on(::fstat(file_.get(), &status), "write", path_);
  return describe(path_, status);
}

// Returns false if the old file is a mount point, or another user's in a sticky folder.
bool Upload::link_in_place() {
  const std::string source = fmt::format("/proc/self/fd/{}", file_.get());
  const auto link_as = [&](const Path& name) {
    return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW);
  };
  if (link_as(destination_) == 0) {
    return true;
  }
  if (errno != EEXIST) {
    fail_on(errno, "write", path_);
  }
  const Path draft = draft_beside(destination_);
  check_on(link_as(draft), "write", path_);
  if (::rename(draft.c_str(), destination_.c_str()) == 0) {
    return true;
  }
  const int error_number = errno;
  ::unlink(draft.c_str());
  if (error_number != EBUSY && error_number != EPERM) {
    fail_on(error_number, "replace", path_);
  }
  return false;
}

void Upload::copy_in_place() {
  constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  const auto overwrite_with = [&](const Fd& contents) {
    Fd target(check_on(::open(destination_.c_str(), kFlags, mode_), "write", path_));
    copy_contents(contents.get(), target.get(), path_);
    return target;
  };
  const Fd old = back_up(destination_);
  Fd target;
  try {
    target = overwrite_with(file_);
    replace_attributes(target.get(), attributes_, path_);
  } catch (const Error&) {
    if (old) {
      overwrite_with(old);
    }
    throw;
  }
  // This is refused where the user does not own the file, or the file system has no modes.
  ::fchmod(target.get(), mode_);
  file_ = std::move(target);
}

FileInfo Upload::commit(const std::stop_token& given_up) {
  FileInfo info = put_in_place(given_up);
  sync_open_file(file_.get(), path_);
  return info;
}

}  // namespace hutch::agent
