#include "folders/packer.h"

#include <climits>

#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"

namespace hutch::folders {

Packer::Packer(Path root, const Selection& selection)
    : root_(std::move(root)), has_contents_(selection.has_contents), filter_(selection, root_) {}

void Packer::fail_to_read(const std::string& path) const {
  const int error_number = errno;
  fail_errno(error_number, "read " + quote((path.empty() ? root_ : root_ / path).native()));
}

std::optional<Piece> Packer::next() {
  if (!std::exchange(has_begun_, true)) {
    return visit(AT_FDCWD, root_.c_str(), "");
  }
  if (file_) {
    return read_on();
  }
  while (!levels_.empty()) {
    DIR* const directory = levels_.back().directory.get();
    errno = 0;
    const dirent* const entry = ::readdir(directory);
    if (entry == nullptr && errno != 0) {
      fail_to_read(levels_.back().prefix);
    }
    if (entry == nullptr) {
      levels_.pop_back();
      filter_.leave();
    } else if (const std::string name = entry->d_name; name != "." && name != "..") {
      if (auto piece = visit(::dirfd(directory), name.c_str(), levels_.back().prefix + name)) {
        return piece;
      }
    }
  }
  return std::nullopt;
}

// Gives nothing for what is left out, or has gone since its name was read.
std::optional<Piece> Packer::visit(int parent, const char* name, const std::string& path) {
  const bool is_root = path.empty();
  struct stat status{};
  if (::fstatat(parent, name, &status, is_root ? 0 : AT_SYMLINK_NOFOLLOW) < 0) {
    if (errno == ENOENT && !is_root) {
      return std::nullopt;
    }
    fail_to_read(path);
  }
  if (!is_root && filter_.leaves_out(path, S_ISDIR(status.st_mode))) {
    return std::nullopt;
  }
  if (path.size() >= PATH_MAX) {
    fail(ErrorCode::kLimitExceeded, "a path in the folder has over {} bytes", PATH_MAX - 1);
  }
  Piece piece{.path = path,
              .type = FileType::kOther,
              .mode = status.st_mode & ACCESSPERMS,
              .modified_ns = modified_ns(status)};
  const int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC | (is_root ? 0 : O_NOFOLLOW);
  if (S_ISLNK(status.st_mode)) {
    piece.type = FileType::kSymlink;
    piece.bytes.resize(PATH_MAX);
    const ssize_t size = ::readlinkat(parent, name, piece.bytes.data(), piece.bytes.size());
    if (size < 0) {
      fail_to_read(path);
    }
    piece.bytes.resize(size);
  } else if (S_ISDIR(status.st_mode)) {
    piece.type = FileType::kDirectory;
    Fd folder(::openat(parent, name, flags | O_DIRECTORY));
    // Every volume has one, which only root can read.
    if (!folder && errno == EACCES && std::string_view(name) == "lost+found") {
      return std::nullopt;
    }
    DIR* const directory = folder ? ::fdopendir(folder.get()) : nullptr;
    if (directory == nullptr) {
      fail_to_read(path);
    }
    levels_.push_back({DirectoryStream(directory), is_root ? "" : path + "/"});
    filter_.enter(folder.release(), path);
  } else if (S_ISREG(status.st_mode)) {
    piece.type = FileType::kFile;
    if (has_contents_) {
      file_ = Fd(::openat(parent, name, flags));
      if (!file_) {
        fail_to_read(path);
      }
      head_ = std::move(piece);
      size_left_ = status.st_size;
      return read_on();
    }
  }
  return piece;
}

Piece Packer::read_on() {
  // More than the file has, so that a small one's first piece finds its end. Files in /proc state
  // no size.
  Piece piece = head_;
  piece.bytes.resize(std::min<uint64_t>(size_left_ + 4 * kKiB, kMaxPieceSize));
  size_t filled = 0;
  while (file_ && filled < piece.bytes.size()) {
    const ssize_t count = retry_interrupted(
        [&] { return ::read(file_.get(), &piece.bytes[filled], piece.bytes.size() - filled); });
    if (count < 0) {
      fail_to_read(piece.path);
    }
    if (count == 0) {
      file_.reset();
    }
    filled += count;
  }
  piece.bytes.resize(filled);
  piece.has_more = static_cast<bool>(file_);
  size_left_ -= std::min(size_left_, filled);
  return piece;
}

}  // namespace hutch::folders
