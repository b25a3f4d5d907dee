// The part of Store that deletes what nothing uses.

#include <sys/file.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/file_lock.h"
#include "base/text.h"
#include "sandbox/store/collection_log.h"
#include "sandbox/store/fetched_layers.h"
#include "sandbox/store/holds.h"
#include "sandbox/store/image_catalog.h"
#include "sandbox/store/names.h"
#include "sandbox/store/run_folder.h"
#include "sandbox/store/store.h"

namespace hutch {
namespace {

using Kind = Store::Kind;

struct Manifests {
  NamedFiles named_files;
  // The change time of each that is damaged, or of its folder if it is missing.
  std::map<Path, int64_t> damaged;

  void add(Kind kind, const RunFolder& folder) try {
    const bool is_being_copied = kind == Kind::kSandbox && file_exists(folder.copy_marker());
    const std::optional<std::string> text = folder.read_manifest_text();
    if (!text && is_being_copied) {
      return;
    }
    if (kind == Kind::kSandbox && file_exists(folder.commit_marker())) {
      // A power cut must not bring back a manifest whose files are gone. The marker stays, since a
      // commit may be under way.
      sync_directory(folder.path());
    }
    named_files.add(text.value_or(""));
    // A damaged template is made again and never put back, so its files need not be kept.
    if (kind != Kind::kTemplate && (!text || is_damaged_manifest(*text))) {
      const Path path = text ? folder.manifest_to_read() : folder.path();
      damaged[path] = change_time_ns(open_file(path, O_RDONLY).get());
    }
  } catch (const Error& error) {
    // The folder was deleted meanwhile.
    if (error.code() != ErrorCode::kFileNotFound) {
      throw;
    }
  }
};

// Deleting a large file is slow, so a layer is only renamed, unless the disk has no room for the
// new name. Returns what is left to delete.
Path move_aside(const Path& garbage) {
  if (garbage.has_extension()) {
    return garbage;
  }
  Path draft = Store::draft_of(garbage);
  if (::rename(garbage.c_str(), draft.c_str()) < 0) {
    remove_file(garbage);
  }
  return draft;
}

}  // namespace

// A damaged manifest may name any file that existed when the damage was first seen, so keep all
// those. Files' times cannot narrow that down: a file may have been put back from a backup, or the
// date may have stepped.
void Store::keep_files_of(const std::map<Path, int64_t>& damaged, std::vector<Path>& garbage) {
  const std::lock_guard lock(mutex_);
  if (damaged != damaged_manifests_) {
    kept_files_.clear();
    if (!damaged.empty()) {
      std::ranges::copy_if(list_folder(layers_), std::inserter(kept_files_, kept_files_.end()),
                           [](const Path& file) { return !file.has_extension(); });
    }
    damaged_manifests_ = damaged;
  }
  std::erase_if(garbage, [&](const Path& file) { return kept_files_.contains(file); });
}

// Every layer and every draft.
std::vector<Path> Store::list_possible_garbage() const {
  std::vector<Path> files = list_folder(layers_);
  std::erase_if(files, is_copy);
  std::ranges::copy(ImageCatalog(*this).drafts(), std::back_inserter(files));
  for (const Kind kind : {Kind::kTemplate, Kind::kSnapshot, Kind::kSandbox, Kind::kVolume}) {
    std::ranges::copy_if(list_folder(folder_of(kind)), std::back_inserter(files),
                         [](const Path& entry) { return entry.extension() == ".draft"; });
  }
  return files;
}

// Marks and sweeps while the store is in use. After the first grace period, the listed files are
// named or abandoned, and every holder writes to the log. A holder may still take a file's name
// from a manifest that is deleted before the scan reaches it, but has logged that name by the end
// of the second grace period. Later holders know only of files that the scan or the log has.
std::optional<uint64_t> Store::collect_garbage(Deadline deadline, const std::stop_token& stop) {
  std::vector<Path> garbage;
  {
    CollectionLog log(collection_log_);
    if (!log) {
      return std::nullopt;
    }
    std::vector<Path> unnamed = list_possible_garbage();
    if (!wait_for_holds(layers_, deadline, stop)) {
      return std::nullopt;
    }
    Manifests manifests;
    for (const Kind kind : {Kind::kTemplate, Kind::kSnapshot, Kind::kSandbox}) {
      for (const std::string& id : ids(kind)) {
        throw_if_cancelled(stop);
        manifests.add(kind, RunFolder(path_of(kind, id)));
      }
    }
    // Pins come first, since an image's record is written before its pin is deleted.
    FetchedLayers::read_pins(*this, manifests.named_files);
    ImageCatalog(*this).read_all(manifests.named_files);
    std::error_code no_backup;
    for (const auto& link :
         std::filesystem::directory_iterator(backup_folder() / "layers", no_backup)) {
      manifests.named_files.add(link.path().filename().native());
    }
    std::erase_if(unnamed, [&](const Path& file) { return manifests.named_files.contains(file); });
    keep_files_of(manifests.damaged, unnamed);
    if (!unnamed.empty()) {
      if (!wait_for_holds(layers_, deadline, stop)) {
        return std::nullopt;
      }
      // A power cut must not bring back a deleted snapshot or sandbox whose files are gone.
      sync_directory(folder_of(Kind::kSnapshot));
      sync_directory(folder_of(Kind::kSandbox));
      ImageCatalog(*this).sync();
    }
    for (const Path& path : unnamed) {
      log.unless_logged(path, [&] { garbage.push_back(move_aside(path)); });
    }
  }
  std::ranges::copy_if(list_folder(layers_), std::back_inserter(garbage), [&](const Path& file) {
    return is_copy(file) && !file_exists(layers_ / file.stem().stem());
  });
  for (const Path& record : file_exists(checked_) ? list_folder(checked_) : std::vector<Path>()) {
    if (!file_exists(layers_ / record.filename())) {
      remove_file(record);
    }
  }
  Names(*this).remove_unused();
  FetchedLayers::remove_unused(*this);

  uint64_t freed = 0;
  for (const Path& path : garbage) {
    throw_if_cancelled(stop);
    std::error_code not_a_file;
    const uint64_t size = std::filesystem::file_size(path, not_a_file);
    std::error_code gone;
    std::filesystem::remove_all(path, gone);
    freed += not_a_file || gone ? 0 : size;
  }
  return freed;
}

}  // namespace hutch
