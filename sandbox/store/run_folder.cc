#include "sandbox/store/run_folder.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "sandbox/store/store.h"

namespace hutch {
namespace {

bool is_scratch(const Path& file) {
  return file.filename().native().starts_with("scratch-");
}

}  // namespace

Path RunFolder::manifest_to_read() const {
  return !file_exists(manifest()) && file_exists(first_manifest()) ? first_manifest() : manifest();
}

std::optional<std::string> RunFolder::read_manifest_text() const {
  // The third try is for a first manifest that has become the manifest meanwhile.
  for (const Path& path : {manifest(), first_manifest(), manifest()}) {
    try {
      return read_file(path);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kFileNotFound) {
        throw;
      }
    }
  }
  return std::nullopt;
}

Manifest RunFolder::read_manifest() const {
  const std::optional<std::string> text = read_manifest_text();
  if (!text) {
    fail(ErrorCode::kSnapshotDamaged, "the manifest {} is missing", manifest().native());
  }
  return parse_manifest(*text, manifest());
}

void RunFolder::sync_first_manifest() const {
  if (!file_exists(first_manifest())) {
    return;
  }
  // Write and sync a copy. If an earlier sync of the original failed, a second sync would succeed
  // without the bytes that were lost.
  const Path copy = Store::draft_of(manifest());
  const std::shared_ptr<void> remove_copy(nullptr, [&](void*) { ::unlink(copy.c_str()); });
  write_synced(copy, format_manifest(read_manifest()));
  // Unlike rename(), link() cannot replace a manifest that was committed meanwhile.
  if (::link(copy.c_str(), manifest().c_str()) < 0 && errno != EEXIST) {
    check(-1, "make {}", manifest().native());
  }
  sync_directory(path_);
  sync_directory(path_.parent_path());
  remove_file(first_manifest());
}

void RunFolder::sync_commit() const {
  if (file_exists(commit_marker())) {
    sync_directory(path_);
    remove_file(commit_marker());
  }
}

std::vector<Path> RunFolder::scratches(uint64_t generation) const {
  std::vector<Path> files;
  while (file_exists(later_scratch(generation, files.size()))) {
    files.push_back(later_scratch(generation, files.size()));
  }
  return files;
}

Path RunFolder::unclaimed_marker() const {
  static const std::string boot_id(trim(read_file("/proc/sys/kernel/random/boot_id")));
  return path_ / ("unclaimed-" + boot_id);
}

bool RunFolder::has_start_marker() const {
  return std::ranges::any_of(scratch_files(), is_start_marker);
}

std::vector<Path> RunFolder::scratch_files() const {
  std::vector<Path> files = list_folder(path_);
  std::erase_if(files, std::not_fn(is_scratch));
  return files;
}

void RunFolder::tidy(std::optional<uint64_t> running_generation) const try {
  // Until the commit is durable, a power cut can bring back the previous manifest, which needs its
  // scratch file.
  sync_commit();
  const std::vector<Path> in_use =
      running_generation ? scratches(*running_generation) : std::vector<Path>();
  for (const Path& file : list_folder(path_)) {
    const bool stays = running_generation
                           ? !is_scratch(file) || std::ranges::count(in_use, file) > 0
                           : file == manifest() || file == first_manifest() ||
                                 file == console_log() || file == ephemeral_marker();
    if (!stays) {
      remove_file(file);
    }
  }
} catch (const Error&) {
  return;  // The files only take space, and the next tidy() tries again.
}

void make_marker(const Path& path) {
  open_file(path, O_WRONLY | O_CREAT);
}

bool is_damaged_manifest(std::string_view text) try {
  parse_manifest(text, "");
  return false;
} catch (const Error& error) {
  return error.code() == ErrorCode::kSnapshotDamaged;
}

}  // namespace hutch
