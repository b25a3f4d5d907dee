#include "folders/unpacker.h"

#include <array>
#include <climits>
#include <cstdio>
#include <tuple>

#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "folders/filter.h"

namespace hutch::folders {
namespace {

std::array<timespec, 2> times_of(int64_t modified_ns) {
  return {{{.tv_nsec = UTIME_OMIT},
           {modified_ns / kNanosecondsPerSecond, modified_ns % kNanosecondsPerSecond}}};
}

}  // namespace

void check_piece(const Piece& piece) {
  const std::string parts = "/" + piece.path + "/";
  const auto has = [&](std::string_view text) { return parts.find(text) != std::string::npos; };
  if (piece.path.size() >= PATH_MAX || (!piece.path.empty() && has("//")) || has("/./") ||
      has("/../") || has({"\0", 1})) {
    fail(ErrorCode::kInvalidArgument, "{} lies outside the folder being copied",
         quote(piece.path.substr(0, 200)));
  }
  const bool is_bad_link = piece.type == FileType::kSymlink &&
                           (piece.bytes.empty() || piece.bytes.find('\0') != std::string::npos);
  if (piece.type > FileType::kOther || piece.modified_ns < 0 || is_bad_link ||
      (piece.has_more && piece.type != FileType::kFile)) {
    fail(ErrorCode::kInvalidArgument, "the entry {} is not valid", quote(piece.path));
  }
}

Unpacker::Unpacker(Path parent, std::string name, Options options)
    : parent_(std::move(parent)), name_(std::move(name)), options_(options) {
  std::error_code error;
  if (std::filesystem::create_directories(parent_, error); error) {
    fail_errno(error.value(), "make the folder " + quote(parent_.native()));
  }
  levels_.push_back({.folder = open_file(parent_, O_PATH | O_DIRECTORY)});
}

Unpacker::~Unpacker() {
  if (!draft_name_.empty()) {
    ::unlinkat(here(), draft_name_.c_str(), 0);
  }
}

int Unpacker::check_write(long result) const {
  if (result < 0) {
    const int error_number = errno;
    const Path root = parent_ / name_;
    fail_errno(error_number, "write " + quote((path_.empty() ? root : root / path_).native()));
  }
  return static_cast<int>(result);
}

void Unpacker::add(const Piece& piece) {
  check_piece(piece);
  if (is_mid_file_) {
    if (piece.path != path_ || piece.type != FileType::kFile) {
      fail(ErrorCode::kInvalidArgument, "the file {} breaks off", quote(path_));
    }
    write(piece);
    return;
  }
  path_ = piece.path;
  const std::vector<std::string> names = names_of(name_ + "/" + path_);
  if (piece.type == FileType::kOther || (names.empty() && piece.type == FileType::kDirectory)) {
    return;
  }
  if (names.empty()) {
    fail_errno(EISDIR, "write " + quote(parent_.native()));
  }
  go_to(std::span(names).first(names.size() - 1));
  if (piece.type == FileType::kDirectory) {
    enter(names.back(), &piece);
    return;
  }
  begin(names.back(), piece);
  if (piece.type == FileType::kFile) {
    write(piece);
  }
}

Report Unpacker::finish() {
  if (is_mid_file_) {
    fail(ErrorCode::kInvalidArgument, "the file {} breaks off", quote(path_));
  }
  go_to({});
  return report_;
}

void Unpacker::go_to(std::span<const std::string> names) {
  size_t same = 0;
  while (same < names.size() && same + 1 < levels_.size() &&
         levels_[same + 1].name == names[same]) {
    ++same;
  }
  while (levels_.size() > same + 1) {
    leave();
  }
  for (const std::string& name : names.subspan(same)) {
    enter(name, nullptr);
  }
}

void Unpacker::enter(const std::string& name, const Piece* piece) {
  const mode_t wanted = piece != nullptr ? piece->mode & ACCESSPERMS : 0755;
  const bool is_new = ::mkdirat(here(), name.c_str(), wanted | S_IRWXU) == 0;
  check_write(is_new || errno == EEXIST ? 0 : -1);
  const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC | (options_.trusts_source ? 0 : O_NOFOLLOW);
  Level level{.name = name, .folder = Fd(check_write(::openat(here(), name.c_str(), flags)))};
  struct stat status{};
  check_write(::fstat(level.folder.get(), &status));
  const mode_t present = status.st_mode & ALLPERMS;
  if (is_new) {
    level.mode = (present & S_ISGID) | (options_.trusts_source ? wanted : wanted & present);
  } else if ((present & S_IWUSR) == 0 && ::fchmod(level.folder.get(), present | S_IWUSR) == 0) {
    level.mode = present;
  }
  if (piece != nullptr) {
    level.modified_ns = piece->modified_ns;
  }
  levels_.push_back(std::move(level));
}

// Either may fail on a folder that is another user's, whose contents have been copied all the same.
void Unpacker::leave() {
  const Level& level = levels_.back();
  if (level.modified_ns) {
    ::futimens(here(), times_of(*level.modified_ns).data());
  }
  if (level.mode) {
    ::fchmod(here(), *level.mode);
  }
  levels_.pop_back();
}

void Unpacker::begin(const std::string& name, const Piece& piece) {
  constexpr int kCreate = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
  const mode_t mode = piece.mode & ACCESSPERMS;
  final_name_ = name;
  if (piece.type == FileType::kFile && !piece.has_more) {
    file_ = Fd(::openat(here(), name.c_str(), kCreate, mode));
    if (file_) {
      draft_name_ = name;
      return;
    }
  }
  struct stat old{};
  const bool replaces = ::fstatat(here(), name.c_str(), &old, AT_SYMLINK_NOFOLLOW) == 0;
  if (replaces && options_.updates && !is_newer(piece.modified_ns, modified_ns(old))) {
    return;
  }
  report_.replaced_newer += replaces && is_newer(modified_ns(old), piece.modified_ns) ? 1 : 0;
  draft_name_ = std::string(kDraftPrefix) + random_id();
  const char* const draft = draft_name_.c_str();
  if (piece.type == FileType::kSymlink) {
    check_write(::symlinkat(piece.bytes.c_str(), here(), draft));
    check_write(
        ::utimensat(here(), draft, times_of(piece.modified_ns).data(), AT_SYMLINK_NOFOLLOW));
    publish();
    return;
  }
  file_ = Fd(check_write(::openat(here(), draft, kCreate, mode)));
  // Only root can give a file away. Anyone else gets the new one.
  if (replaces && options_.trusts_source) {
    std::ignore = ::fchown(file_.get(), old.st_uid, old.st_gid);
  }
}

void Unpacker::write(const Piece& piece) {
  is_mid_file_ = piece.has_more;
  if (!file_) {
    return;
  }
  for (std::string_view rest = piece.bytes; !rest.empty();) {
    rest.remove_prefix(check_write(::write(file_.get(), rest.data(), rest.size())));
  }
  report_.bytes += piece.bytes.size();
  if (piece.has_more) {
    return;
  }
  // The agent's umask has taken only these.
  if (options_.trusts_source && (piece.mode & (S_IWGRP | S_IWOTH)) != 0) {
    check_write(::fchmod(file_.get(), piece.mode & ACCESSPERMS));
  }
  check_write(::futimens(file_.get(), times_of(piece.modified_ns).data()));
  file_.reset();
  publish();
}

// rename(2) replaces a link at the new name, and does not write through it.
void Unpacker::publish() {
  if (draft_name_ != final_name_) {
    check_write(::renameat(here(), draft_name_.c_str(), here(), final_name_.c_str()));
  }
  draft_name_.clear();
  ++report_.files;
}

}  // namespace hutch::folders
