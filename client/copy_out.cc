#include <sys/stat.h>

#include <algorithm>
#include <climits>

#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "client/copy.h"

// Below the destination that the user named, each path is opened one component at a time with
// openat() and O_NOFOLLOW, so that no link from the guest is followed.

namespace hutch::client {

namespace {

namespace fs = std::filesystem;

// A temporary name in a folder, which publish() renames atomically and the destructor otherwise
// removes. rename(2) replaces a link at the new name, and does not write through it.
class TemporaryEntry {
 public:
  explicit TemporaryEntry(int folder) : folder_(folder) {}
  TemporaryEntry(const TemporaryEntry&) = delete;
  TemporaryEntry& operator=(const TemporaryEntry&) = delete;
  ~TemporaryEntry() { unlinkat(folder_, name(), 0); }

  const char* name() const { return name_.c_str(); }
  void publish(const std::string& as) const {
    check(renameat(folder_, name(), folder_, as.c_str()), "write {}", quote(as));
  }

 private:
  int folder_;
  std::string name_ = ".hutch-" + random_id();
};

// The permission bits alone. The user's umask then applies, as it does for cp.
mode_t mode_of(const FileInfo& file) {
  return file.mode & 0777;
}

Fd enter(int folder, const std::string& name, mode_t mode = 0777) {
  if (mkdirat(folder, name.c_str(), mode | S_IRWXU) != 0 && errno != EEXIST) {
    fail_errno(errno, "make the folder " + quote(name));
  }
  return Fd(check(openat(folder, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
                  "copy into {}", quote(name)));
}

std::vector<std::string> names_in(const std::string& relative_path) {
  std::vector<std::string> names;
  for (const Path& name : Path(relative_path)) {
    names.push_back(name);
  }
  const auto is_plain = [](const std::string& name) {
    return !name.empty() && name != "." && name != ".." &&
           name.find_first_of(std::string_view("/\0", 2)) == std::string::npos;
  };
  if (names.empty() || !std::ranges::all_of(names, is_plain)) {
    fail(ErrorCode::kMalformedData,
         "the sandbox listed {}, which lies outside the folder being copied", quote(relative_path));
  }
  return names;
}

class Downloader {
 public:
  Downloader(const FileAccess& guest, const OnSkipped& on_skipped)
      : guest_(guest), on_skipped_(on_skipped) {}

  void copy_file(const Path& from, mode_t mode, int folder, const std::string& name) const {
    const TemporaryEntry temporary(folder);
    const Fd file(
        check(openat(folder, temporary.name(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode),
              "write {}", quote(name)));
    guest_.read(from, write_to(file.get()));
    temporary.publish(name);
  }

  void copy_contents(const Path& from, int folder) const {
    guest_.walk(from, [&](const FileInfo& entry) { copy_entry(from, entry, folder); });
  }

 private:
  void copy_entry(const Path& from, const FileInfo& entry, int top) const {
    const std::string& path = entry.path;
    const std::vector<std::string> names = names_in(path);
    Fd parent;
    int folder = top;
    for (const std::string& name : std::span(names).first(names.size() - 1)) {
      parent = enter(folder, name);
      folder = parent.get();
    }
    if (entry.type == FileType::kDirectory) {
      enter(folder, names.back(), mode_of(entry));
    } else if (entry.type == FileType::kFile) {
      copy_file(from / path, mode_of(entry), folder, names.back());
    } else if (entry.type == FileType::kSymlink) {
      const TemporaryEntry temporary(folder);
      check(symlinkat(entry.link_target.c_str(), folder, temporary.name()), "write {}",
            quote(path));
      temporary.publish(names.back());
    } else {
      on_skipped_((from / path).native());
    }
  }

  const FileAccess& guest_;
  const OnSkipped& on_skipped_;
};

}  // namespace

void copy_out(const FileAccess& guest, const std::string& source, const Path& destination,
              const OnSkipped& on_skipped) {
  const Downloader downloader(guest, on_skipped);
  const Path from = source.empty() ? "." : source;
  const FileInfo top = guest.stat(from);
  const bool is_folder = top.type == FileType::kDirectory;

  if (!is_folder && fs::is_other(destination) && !fs::is_symlink(destination)) {
    const Fd device = open_file(destination, O_WRONLY);  // Such as /dev/null: never to be replaced.
    guest.read(from, write_to(device.get()));
    return;
  }
  const bool goes_inside = fs::is_directory(destination) || !destination.has_filename();
  const Path parent = goes_inside ? destination : fs::absolute(destination).parent_path();
  const std::string name = goes_inside ? name_of_copy(from) : destination.filename().native();
  fs::create_directories(parent);
  const Fd folder = open_file(parent, O_PATH | O_DIRECTORY);
  if (!is_folder) {
    downloader.copy_file(from, mode_of(top), folder.get(), name);
  } else if (name.empty()) {
    downloader.copy_contents(from, folder.get());
  } else {
    downloader.copy_contents(from, enter(folder.get(), name, mode_of(top)).get());
  }
}

}  // namespace hutch::client
