#include "guest-agent/files/walk.h"

#include <algorithm>
#include <climits>

#include "base/fail.h"
#include "guest-agent/files/attributes.h"
#include "guest-agent/files/paths.h"

namespace hutch::agent {
namespace {

constexpr int kOpenFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

// A larger folder comes in several sorted runs, which keeps memory bounded.
constexpr size_t kMaxSortedNames = 50'000;

constexpr size_t kBatchSize = 64 * kKiB;

}  // namespace

Walk::Walk(const Path& root, uint32_t depth, bool with_attributes)
    : depth_(depth), with_attributes_(with_attributes) {
  if (depth == 0) {
    fail(ErrorCode::kInvalidArgument, "the depth of a listing must be 1 or more");
  }
  enter(Fd(check_on(::open(root.c_str(), kOpenFlags), "list", root)), "");
}

void Walk::enter(Fd directory, std::string prefix) {
  Level level{.prefix = std::move(prefix)};
  level.directory.reset(::fdopendir(directory.get()));
  if (!level.directory) {
    fail_on(errno, "list", level.prefix);
  }
  directory.release();
  levels_.push_back(std::move(level));
}

void Walk::Level::read_names() {
  while (names.size() < kMaxSortedNames) {
    const dirent* entry = ::readdir(directory.get());
    if (entry == nullptr) {
      break;
    }
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") {
      names.emplace_back(name);
    }
  }
  std::ranges::sort(names, std::greater());
}

FileBatch Walk::next_batch() {
  FileBatch batch;
  size_t size = 0;
  while (!levels_.empty() && size < kBatchSize) {
    Level& level = levels_.back();
    if (level.names.empty()) {
      level.read_names();
    }
    if (level.names.empty()) {
      levels_.pop_back();
      continue;
    }
    const std::string name = std::move(level.names.back());
    level.names.pop_back();
    if (std::optional<FileInfo> info = visit(name)) {
      size += sizeof *info + info->path.size() + info->link_target.size();
      for (const FileAttribute& attribute : info->attributes) {
        size += sizeof attribute + attribute.name.size() + attribute.value.size();
      }
      batch.files.push_back(std::move(*info));
    }
  }
  batch.last = levels_.empty();
  return batch;
}

// Gives nothing for a file that has gone since its name was read.
std::optional<FileInfo> Walk::visit(const std::string& name) {
  const int parent = ::dirfd(levels_.back().directory.get());
  struct stat status{};
  if (::fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) < 0) {
    return std::nullopt;
  }
  FileInfo info = describe(levels_.back().prefix + name, status);
  if (info.path.size() >= PATH_MAX) {
    fail(ErrorCode::kLimitExceeded, "a path in the folder is longer than {} bytes; list less deep",
         PATH_MAX - 1);
  }
  if (with_attributes_) {
    info.attributes = read_attributes(fmt::format("/proc/self/fd/{}/{}", parent, name), false);
  }
  if (info.type == FileType::kSymlink) {
    info.link_target = read_link(parent, name.c_str());
  } else if (info.type == FileType::kDirectory && levels_.size() < depth_) {
    if (Fd child{::openat(parent, name.c_str(), kOpenFlags | O_NOFOLLOW)}) {
      enter(std::move(child), info.path + "/");
    }
  }
  return info;
}

}  // namespace hutch::agent
