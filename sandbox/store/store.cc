#include "sandbox/store/store.h"

#include <sys/file.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"

namespace hutch {
namespace {

namespace fs = std::filesystem;

struct KindInfo {
  const char* folder;
  const char* noun;
  ErrorCode not_found;
};

constexpr auto kKinds = std::to_array<KindInfo>({
    {"templates", "template", ErrorCode::kNotFound},
    {"snapshots", "snapshot", ErrorCode::kSnapshotNotFound},
    {"sandboxes", "sandbox", ErrorCode::kSandboxNotFound},
    {"volumes", "volume", ErrorCode::kVolumeNotFound},
});

const KindInfo& info_of(Store::Kind kind) {
  return kKinds.at(static_cast<size_t>(kind));
}

bool is_id(std::string_view text) {
  return !text.empty() && text.size() <= 64 &&
         text.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz") == std::string_view::npos;
}

[[noreturn]] void fail_not_found(Store::Kind kind, const std::string& id) {
  fail(info_of(kind).not_found, "there is no {} with the id {}", info_of(kind).noun, quote(id));
}

// Every string in a manifest. It is not parsed, so that one which is damaged, or is of a later
// format, still keeps what it can be seen to name.
void add_strings(const Path& manifest, std::set<std::string, std::less<>>& strings) {
  try {
    const std::string text = read_file(manifest);
    for (const std::string_view part : split(text, '"')) {
      strings.emplace(part);
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFileNotFound) {
      throw;
    }
  }
}

}  // namespace

Fd lock_folder(const Path& folder, int operation) {
  Fd lock = open_file(folder, O_RDONLY | O_DIRECTORY);
  const int result = retry_interrupted([&] { return ::flock(lock.get(), operation); });
  if (result < 0 && errno == EWOULDBLOCK) {
    return {};
  }
  check(result, "lock {}", folder.native());
  return lock;
}

Store::Store(Path root) : root_(std::move(root)), layers_(root_ / "layers") {
  make_private_directories(layers_);
  for (const KindInfo& kind : kKinds) {
    make_private_directories(root_ / kind.folder);
  }
}

Path Store::path_of(Kind kind, const std::string& id) const {
  if (!is_id(id)) {
    fail_not_found(kind, id);
  }
  return root_ / info_of(kind).folder / id;
}

Path Store::existing_path_of(Kind kind, const std::string& id) const {
  Path path = path_of(kind, id);
  if (!fs::exists(path)) {
    fail_not_found(kind, id);
  }
  return path;
}

std::vector<std::string> Store::ids(Kind kind) const {
  std::vector<std::string> ids;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_ / info_of(kind).folder)) {
    ids.push_back(entry.path().filename());
  }
  std::erase_if(ids, std::not_fn(is_id));
  return ids;
}

Manifest Store::read_snapshot(const std::string& id) const {
  return read_manifest(existing_path_of(Kind::kSnapshot, id) / kManifestName);
}

void Store::write_snapshot(const std::string& id, const Manifest& manifest) const {
  const Path folder = path_of(Kind::kSnapshot, id);
  make_private_directories(folder);
  try {
    write_manifest(folder / kManifestName, manifest.layers_only(), Durability::kSynced);
    sync_directory(folder.parent_path());
  } catch (const Error&) {
    fs::remove_all(folder);
    throw;
  }
}

Fd Store::hold() const {
  return lock_folder(layers_, LOCK_SH);
}

Fd Store::open_unchecked(const StoredFile& file) const {
  try {
    return open_file(layers_ / file.name, O_RDONLY);
  } catch (const Error& error) {
    const bool missing = error.code() == ErrorCode::kFileNotFound;
    fail(missing ? ErrorCode::kSnapshotDamaged : error.code(), "{}", error.what());
  }
}

Fd Store::open(const StoredFile& file) {
  Fd opened = open_unchecked(file);
  if (file_size(opened.get()) == file.size) {
    const int64_t changed = change_time_ns(opened.get());
    const std::lock_guard lock(mutex_);
    const auto verified = verified_.find(file.name);
    if (changed == (verified == verified_.end() ? file.changed_ns : verified->second)) {
      return opened;
    }
  }
  return verify(file);
}

std::vector<Fd> Store::open_all(std::span<const StoredFile> files) {
  std::vector<Fd> opened;
  for (const StoredFile& file : files) {
    opened.push_back(open(file));
  }
  return opened;
}

Fd Store::verify(const StoredFile& file) {
  Fd opened = open_unchecked(file);
  const int64_t changed = change_time_ns(opened.get());
  const bool whole = hash_of_file(opened.get()) == file.hash;
  const std::lock_guard lock(mutex_);
  if (!whole) {
    // No change time is ever this, so that open() does not trust the file from now on.
    verified_[file.name] = -1;
    fail(ErrorCode::kSnapshotDamaged, "{} is damaged: its contents do not match their hash",
         (layers_ / file.name).native());
  }
  if (changed == file.changed_ns) {
    verified_.erase(file.name);
  } else {
    verified_[file.name] = changed;
  }
  return opened;
}

void Store::verify_all(Manifest manifest) {
  for (const StoredFile* file : manifest.files()) {
    verify(*file);
  }
}

void Store::trust(const StoredFile& file) {
  const std::lock_guard lock(mutex_);
  verified_[file.name] = file.changed_ns;
}

uint64_t Store::collect_garbage() const {
  std::vector<Path> garbage;
  {
    const Fd lock = lock_folder(layers_, LOCK_EX | LOCK_NB);
    if (!lock) {
      return 0;
    }
    std::set<std::string, std::less<>> named;
    for (const Kind kind : {Kind::kTemplate, Kind::kSnapshot, Kind::kSandbox}) {
      for (const std::string& id : ids(kind)) {
        add_strings(path_of(kind, id) / kManifestName, named);
      }
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(layers_)) {
      if (!named.contains(entry.path().filename().native())) {
        garbage.push_back(entry.path());
      }
    }
    // Deleting a large file is slow, and creates wait for the lock. So here it only loses its name.
    for (Path& path : garbage) {
      const Path original = path;
      fs::rename(original, path.replace_extension(".garbage"));
    }
  }
  uint64_t freed = 0;
  for (const Path& path : garbage) {
    std::error_code gone;
    const uint64_t size = fs::file_size(path, gone);
    freed += fs::remove(path, gone) ? size : 0;
  }
  return freed;
}

}  // namespace hutch
