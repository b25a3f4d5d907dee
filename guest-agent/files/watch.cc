#include "guest-agent/files/watch.h"

#include <poll.h>
#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"
#include "guest-agent/files/paths.h"

namespace hutch::agent {
namespace {

using enum folders::ChangeType;

constexpr uint32_t kEvents = IN_CREATE | IN_MODIFY | IN_ATTRIB | IN_DELETE | IN_MOVE |
                             IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR | IN_EXCL_UNLINK;
constexpr size_t kMaxPending = 100'000;
// This many of the longest paths fit in a frame.
constexpr size_t kMaxBatch = 200;

folders::ChangeType change_of(uint32_t mask) {
  if ((mask & (IN_CREATE | IN_MOVED_TO)) != 0) {
    return kCreated;
  }
  if ((mask & (IN_DELETE | IN_MOVED_FROM)) != 0) {
    return (mask & IN_DELETE) != 0 ? kRemoved : kMovedAway;
  }
  return (mask & IN_MODIFY) != 0 ? kModified : kAttributesChanged;
}

// overlayfs reports the changes to a file that has no name yet, such as an Upload's, under
// "#INODE".
bool is_unnamed(std::string_view name, const Path& path) {
  std::error_code gone;
  return name.starts_with('#') && parse_integer<uint64_t>(name.substr(1)) &&
         !std::filesystem::exists(std::filesystem::symlink_status(path, gone));
}

}  // namespace

Watch::Watch(Path root, const std::vector<std::string>& exclude, bool is_recursive)
    : root_(std::move(root)),
      filter_({.exclude = exclude}, root_),
      is_recursive_(is_recursive),
      inotify_(check_on(::inotify_init1(IN_CLOEXEC), "watch", root_)) {
  add("", Contents::kOld);
}

// Watches a folder and those in it. What a new one holds already has caused no event of its own.
void Watch::add(const std::string& path, Contents contents) {
  for (std::vector<std::string> folders{path}; !folders.empty();) {
    const std::string prefix = folders.back().empty() ? "" : folders.back() + "/";
    const Path folder = prefix.empty() ? root_ : root_ / folders.back();
    folders.pop_back();
    const int watch = ::inotify_add_watch(inotify_.get(), folder.c_str(),
                                          kEvents | (prefix.empty() ? 0 : IN_DONT_FOLLOW));
    if (watch < 0 && errno == ENOSPC) {
      fail(ErrorCode::kLimitExceeded, "there are too many folders to watch; exclude some");
    }
    // One below the root may have gone, or may not be the user's to read.
    if (watch < 0 && !prefix.empty()) {
      continue;
    }
    prefixes_[check_on(watch, "watch", folder)] = prefix;
    std::error_code gone;
    for (std::filesystem::directory_iterator entry(folder, gone), end;
         is_recursive_ && entry != end; entry.increment(gone)) {
      const std::string below = prefix + entry->path().filename().native();
      const bool is_directory = !entry->is_symlink(gone) && entry->is_directory(gone);
      if (below.size() >= PATH_MAX || filter_.leaves_out(below, is_directory)) {
        continue;
      }
      if (contents != Contents::kOld) {
        report({kCreated, below, is_directory});
      }
      if (contents == Contents::kWritten && entry->is_regular_file(gone) &&
          entry->file_size(gone) > 0) {
        report({kModified, below});
      }
      if (is_directory) {
        folders.push_back(below);
      }
    }
  }
}

void Watch::forget(const std::string& path) {
  std::erase_if(prefixes_, [&, prefix = path + "/"](const auto& entry) {
    const bool is_below = entry.second.starts_with(prefix);
    if (is_below) {
      ::inotify_rm_watch(inotify_.get(), entry.first);
    }
    return is_below;
  });
}

void Watch::report(folders::Change change) {
  if (pending_.size() < kMaxPending) {
    pending_.push_back(std::move(change));
  } else {
    pending_.back() = {kOverflow};
  }
}

void Watch::take(const inotify_event& event) {
  if ((event.mask & IN_Q_OVERFLOW) != 0) {
    report({kOverflow});
    add("", Contents::kOld);
    return;
  }
  const auto folder = prefixes_.find(event.wd);
  if (folder == prefixes_.end()) {
    return;
  }
  if (event.len == 0) {
    if (folder->second.empty() && (event.mask & (IN_MOVE_SELF | IN_IGNORED)) != 0) {
      prefixes_.clear();
    } else if ((event.mask & IN_IGNORED) != 0) {
      prefixes_.erase(folder);
    }
    return;
  }
  const std::string name = static_cast<const char*>(event.name);
  const std::string path = folder->second + name;
  const bool is_directory = (event.mask & IN_ISDIR) != 0;
  if (name.starts_with(folders::kDraftPrefix) || filter_.leaves_out(path, is_directory)) {
    return;
  }
  const folders::ChangeType type = change_of(event.mask);
  if ((type == kModified || type == kAttributesChanged) && is_unnamed(name, root_ / path)) {
    return;
  }
  report({type, path, is_directory});
  if (is_directory && type == kCreated && is_recursive_) {
    add(path, (event.mask & IN_CREATE) != 0 ? Contents::kWritten : Contents::kMovedIn);
  } else if (is_directory && type == kMovedAway) {
    forget(path);
  }
}

std::vector<folders::Change> Watch::next(Deadline deadline, const std::stop_token& stop) {
  while (pending_.empty()) {
    if (prefixes_.empty()) {
      fail_on(ENOENT, "go on watching", root_);
    }
    if (!wait_ready(inotify_.get(), POLLIN, deadline, stop)) {
      break;
    }
    alignas(inotify_event) std::array<std::byte, 16 * kKiB> buffer{};
    const size_t size = read_some(inotify_.get(), buffer);
    for (size_t offset = 0; offset < size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(&buffer[offset]);
      take(event);
      offset += sizeof event + event.len;
    }
  }
  const auto end = pending_.begin() + static_cast<ptrdiff_t>(std::min(pending_.size(), kMaxBatch));
  std::vector<folders::Change> batch(pending_.begin(), end);
  pending_.erase(pending_.begin(), end);
  return batch;
}

}  // namespace hutch::agent
