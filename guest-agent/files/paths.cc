#include "guest-agent/files/paths.h"

#include <array>
#include <climits>
#include <cstdio>
#include <system_error>

#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "folders/piece.h"

namespace hutch::agent {
namespace {

FileType type_of(mode_t mode) {
  switch (mode & S_IFMT) {
    case S_IFREG:
      return FileType::kFile;
    case S_IFDIR:
      return FileType::kDirectory;
    case S_IFLNK:
      return FileType::kSymlink;
    default:
      return FileType::kOther;
  }
}

// error_code_of_errno() treats these errors as faults of Hutch's. Here the user chose the path, so
// they are reported as the user's.
ErrorCode file_error_code(int error_number) {
  switch (error_number) {
    case EINVAL:
    case EXDEV:
    case ENXIO:
    case EOPNOTSUPP:
    case ELOOP:
      return ErrorCode::kInvalidArgument;
    case EBUSY:
    case ETXTBSY:
      return ErrorCode::kConflict;
    default:
      return error_code_of_errno(error_number);
  }
}

}  // namespace

Path resolve(const Path& workspace, std::string_view path) {
  if (path.size() >= PATH_MAX) {
    fail(ErrorCode::kLimitExceeded, "a path has {} bytes, and the limit is {}", path.size(),
         PATH_MAX - 1);
  }
  if (path.find('\0') != std::string_view::npos) {
    fail(ErrorCode::kInvalidArgument, "the path {} holds a NUL byte", quote(path));
  }
  Path resolved = workspace;
  for (const Path& part : Path(path)) {
    if (!part.empty() && part != ".") {
      resolved /= part;
    }
  }
  return resolved;
}

void fail_on(int error_number, std::string_view verb, const Path& path) {
  fail(file_error_code(error_number), "cannot {} {}: {}", verb, quote(path.native()),
       std::generic_category().message(error_number));
}

int check_on(int result, std::string_view verb, const Path& path) {
  if (result < 0) {
    fail_on(errno, verb, path);
  }
  return result;
}

void make_directories(const Path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0) {
    if (!S_ISDIR(status.st_mode)) {
      fail_on(ENOTDIR, "use the folder", path);
    }
    return;
  }
  Path prefix;
  for (const Path& part : path) {
    prefix /= part;
    if (::mkdir(prefix.c_str(), 0755) < 0 && errno != EEXIST) {
      fail_on(errno, "make the folder", prefix);
    }
  }
}

Path draft_beside(const Path& path) {
  return path.parent_path() / (std::string(folders::kDraftPrefix) + random_id());
}

void move_draft(const Path& draft, const Path& path) {
  if (::rename(draft.c_str(), path.c_str()) < 0) {
    const int error_number = errno;
    ::unlink(draft.c_str());
    fail_on(error_number, "replace", path);
  }
}

FileInfo describe(std::string path, const struct stat& status) {
  return {.path = std::move(path),
          .type = type_of(status.st_mode),
          .size = static_cast<uint64_t>(status.st_size),
          .mode = status.st_mode & ALLPERMS,
          .uid = status.st_uid,
          .gid = status.st_gid,
          .modified_at_ms = status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000};
}

std::string read_link(int directory, const char* name) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = ::readlinkat(directory, name, target.data(), target.size());
  return {target.data(), size < 0 ? 0 : static_cast<size_t>(size)};
}

}  // namespace hutch::agent
