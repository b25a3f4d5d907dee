// The part of Store that deletes what nothing uses.

#include <sys/file.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/file_lock.h"
#include "base/text.h"
#include "sandbox/store/names.h"
#include "sandbox/store/run_folder.h"
#include "sandbox/store/store.h"

namespace hutch {
namespace {

using Kind = Store::Kind;

struct Manifests {
  std::set<std::string, std::less<>> named_files;
  // The change time of each that is damaged, or of its folder if it is missing.
  std::map<Path, int64_t> damaged;

  void add(Kind kind, const RunFolder& folder) try {
    if (kind == Kind::kSandbox) {
      // A power cut must not bring back a manifest whose files are gone.
      folder.sync_commit();
    }
    const std::optional<std::string> text = folder.read_manifest_text();
    // Take every string for a file's name, so that a manifest of a later format keeps its files
    // too.
    for (const std::string_view part : split(text ? *text : std::string_view(), '"')) {
      named_files.emplace(part);
    }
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

std::optional<uint64_t> Store::collect_garbage(const std::stop_token& stop) {
  std::vector<Path> garbage;
  {
    const FileLock lock(layers_, LOCK_EX | LOCK_NB);
    if (!lock) {
      return std::nullopt;
    }
    Manifests manifests;
    for (const Kind kind : {Kind::kTemplate, Kind::kSnapshot, Kind::kSandbox}) {
      for (const std::string& id : ids(kind)) {
        throw_if_cancelled(stop);
        manifests.add(kind, RunFolder(path_of(kind, id)));
      }
    }
    garbage = list_folder(layers_);
    std::erase_if(garbage, [&](const Path& file) {
      return manifests.named_files.contains(file.filename().native());
    });
    keep_files_of(manifests.damaged, garbage);

    for (const Kind kind : {Kind::kTemplate, Kind::kSnapshot, Kind::kSandbox, Kind::kVolume}) {
      for (const Path& entry : list_folder(folder_of(kind))) {
        if (entry.extension() == ".draft") {
          garbage.push_back(entry);
        }
      }
    }
    for (const Path& record : file_exists(checked_) ? list_folder(checked_) : std::vector<Path>()) {
      if (!manifests.named_files.contains(record.filename().native())) {
        remove_file(record);
      }
    }
    if (!garbage.empty()) {
      // A power cut must not bring back a deleted snapshot or sandbox whose files are gone.
      sync_directory(folder_of(Kind::kSnapshot));
      sync_directory(folder_of(Kind::kSandbox));
    }
    Names(*this).remove_unused();
    // Deleting a large file is slow, and creates wait for this lock. So files are only renamed
    // here, and deleted after the lock is released, unless the disk has no room for the new name.
    for (Path& path : garbage) {
      if (!path.has_extension()) {
        const Path named = std::exchange(path, draft_of(path));
        if (::rename(named.c_str(), path.c_str()) < 0) {
          remove_file(named);
        }
      }
    }
  }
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
