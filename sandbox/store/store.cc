#include "sandbox/store/store.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/file_lock.h"
#include "base/io.h"
#include "base/random.h"
#include "base/text.h"
#include "sandbox/store/collection_log.h"
#include "sandbox/store/holds.h"
#include "sandbox/store/run_folder.h"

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

}  // namespace

void write_synced(const Path& path, std::string_view contents) {
  const Fd file = open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  try {
    write_all(file.get(), to_bytes(contents));
    sync_file(file.get());
  } catch (const Error& error) {
    fail(error.code(), "{} in {}", error.what(), path.parent_path().native());
  }
}

Store::Store(Path root) : root_(std::move(root)), layers_(root_ / "layers") {
  make_private_directories(layers_);
  for (const KindInfo& kind : kKinds) {
    make_private_directories(root_ / kind.folder);
  }
  // A collection must work when the disk is too full to make this file.
  ::mknod(collection_log_.c_str(), S_IFREG | 0600, 0);
}

Path Store::folder_of(Kind kind) const {
  return root_ / info_of(kind).folder;
}

Path Store::path_of(Kind kind, const std::string& id) const {
  if (!is_id(id)) {
    fail_not_found(kind, id);
  }
  return folder_of(kind) / id;
}

Path Store::existing_path_of(Kind kind, const std::string& id) const {
  Path path = path_of(kind, id);
  if (!file_exists(path)) {
    fail_not_found(kind, id);
  }
  return path;
}

bool Store::has(Kind kind, const std::string& id) const {
  return is_id(id) && file_exists(path_of(kind, id));
}

std::vector<std::string> Store::ids(Kind kind) const {
  std::vector<std::string> ids;
  for (const Path& entry : list_folder(folder_of(kind))) {
    ids.push_back(entry.filename());
  }
  std::erase_if(ids, std::not_fn(is_id));
  return ids;
}

Path Store::draft_of(const Path& path) {
  return fmt::format("{}.{}.draft", path.native(), random_id());
}

void Store::remove(Kind kind, const std::string& id) const {
  const Path path = existing_path_of(kind, id);
  const Path draft = draft_of(path);
  std::error_code failure;
  if (::rename(path.c_str(), draft.c_str()) == 0) {
    // A failure does not matter: garbage collection deletes drafts, and may be deleting this one
    // now.
    fs::remove_all(draft, failure);
    return;
  }
  // The disk has no room for the new name. Delete the manifest first, so that a half-deleted
  // sandbox cannot be woken.
  ::unlink(RunFolder(path).manifest().c_str());
  fs::remove_all(path, failure);
  if (failure) {
    fail_errno(failure.value(), "delete " + path.native());
  }
}

Manifest Store::read_snapshot(const std::string& id) const {
  Manifest snapshot = RunFolder(existing_path_of(Kind::kSnapshot, id)).read_manifest();
  snapshot.snapshot_id = id;
  snapshot.mark_layers_inherited();
  return snapshot;
}

void Store::write_snapshot(const std::string& id, const Manifest& manifest) const {
  const Path folder = path_of(Kind::kSnapshot, id);
  const RunFolder draft(draft_of(folder));
  Manifest snapshot = manifest.layers_only();
  snapshot.records_network = true;
  snapshot.network = manifest.network;
  if (snapshot.machine) {
    // The first sandbox that starts from the snapshot records one that suits it.
    snapshot.machine->own_working_set.reset();
  }
  make_private_directories(draft.path());
  keep(format_manifest(snapshot));
  write_manifest(draft.manifest(), snapshot, Durability::kSynced);
  rename_file(draft.path(), folder);
  try {
    sync_directory(folder.parent_path());
  } catch (const Error&) {
    ::rename(folder.c_str(), draft.path().c_str());
    throw;
  }
}

void Store::add_working_set(const std::string& snapshot_id, const StoredFile& working_set) const {
  // Of two writers, the second could make garbage of a file that a power cut then names again.
  const RunFolder folder(existing_path_of(Kind::kSnapshot, snapshot_id));
  const FileLock lock(folder.path(), LOCK_EX | LOCK_NB);
  Manifest snapshot = folder.read_manifest();
  if (lock && snapshot.machine && !snapshot.machine->own_working_set) {
    snapshot.machine->own_working_set = working_set;
    keep(working_set.name);
    write_manifest(folder.manifest(), snapshot, Durability::kSynced);
  }
}

FileLock Store::hold() const {
  return take_hold(layers_);
}

void Store::keep(std::string_view text) const {
  CollectionLog::write(collection_log_, text);
}

}  // namespace hutch
