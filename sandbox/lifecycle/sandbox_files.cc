#include "sandbox/lifecycle/sandbox_files.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/fail.h"
#include "layers/scratch_disk.h"
#include "sandbox/lifecycle/volumes.h"

namespace hutch {
namespace {

bool has_flushed(const Path& scratch) {
  return has_flushed_changes(open_file(scratch, O_RDONLY).get());
}

}  // namespace

void Commit::require_durable() const {
  if (unsynced) {
    fail(unsynced->code(), "the change was made, but a power cut could undo it: {}",
         unsynced->what());
  }
}

SandboxFiles::SandboxFiles(Store& store, std::string id, bool marks_unclaimed)
    : store_(store),
      id_(std::move(id)),
      folder_(store.path_of(Store::Kind::kSandbox, id_)),
      marks_unclaimed_(marks_unclaimed) {}

// The folder is made and locked under a draft's name, so that no other process can open it first.
void SandboxFiles::make_folder(const Manifest& manifest,
                               const std::function<void(const RunFolder& draft)>& fill) {
  const RunFolder draft(Store::draft_of(folder_.path()));
  make_private_directories(draft.path());
  lock_ = FileLock(draft.path(), LOCK_EX);
  if (manifest.identity.is_ephemeral) {
    make_marker(draft.ephemeral_marker());
  }
  if (marks_unclaimed_) {
    make_marker(draft.unclaimed_marker());
  }
  fill(draft);
  rename_file(draft.path(), folder_.path());
  if (manifest.identity.is_ephemeral) {
    make_private_directories(store_.ephemeral_list());
    make_marker(store_.ephemeral_list() / id_);
  }
}

Commit SandboxFiles::create(const Manifest& manifest, const Start& start) {
  const std::string text = format_manifest(manifest);
  store_.keep(text);
  make_folder(manifest, [&](const RunFolder& draft) {
    write_all(open_file(draft.first_manifest(), O_WRONLY | O_CREAT).get(), to_bytes(text));
    make_marker(draft.start_marker(manifest.generation));
  });
  try {
    Scratch scratch = begin_start(manifest);
    scratch.unsynced.push_back(open_file(folder_.first_manifest(), O_RDONLY));
    scratch.unsynced.push_back(open_file(folder_.path().parent_path(), O_RDONLY));
    start(manifest, std::move(scratch));
    remove_file(folder_.start_marker(manifest.generation));
  } catch (...) {
    remove();
    throw;
  }
  return {manifest};
}

Commit SandboxFiles::create_copy(const Manifest& manifest, UnsyncedFiles* unsynced,
                                 const Start& start) {
  make_folder(manifest, [](const RunFolder& draft) { make_marker(draft.copy_marker()); });
  try {
    start(manifest, {.file = make_scratch(folder_.scratch(manifest.generation))});
    if (unsynced != nullptr) {
      unsynced->sync();
    }
    update(manifest).require_durable();
    sync_directory(folder_.path().parent_path());
    remove_file(folder_.copy_marker());
  } catch (...) {
    remove();
    throw;
  }
  return {manifest};
}

bool SandboxFiles::try_lock() {
  try {
    lock_ = FileLock(folder_.path(), LOCK_EX | LOCK_NB);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFileNotFound) {
      throw;
    }
  }
  // Check only after trying the lock, since the lock's last holder may have deleted the sandbox.
  return lock_ && store_.has(Store::Kind::kSandbox, id_);
}

void SandboxFiles::lock() {
  if (!try_lock()) {
    store_.existing_path_of(Store::Kind::kSandbox, id_);
    fail(ErrorCode::kConflict,
         "sandbox {} is in use: reach it through the program that has it open, or end that", id_);
  }
}

bool SandboxFiles::is_half_made() const {
  if (file_exists(folder_.manifest())) {
    return false;
  }
  if (!file_exists(folder_.first_manifest())) {
    return file_exists(folder_.copy_marker());
  }
  for (const Path& scratch : folder_.scratch_files()) {
    if (has_flushed(scratch)) {
      return false;
    }
  }
  return folder_.has_start_marker() || is_damaged_manifest(read_file(folder_.first_manifest()));
}

bool SandboxFiles::is_disposable() const {
  return file_exists(folder_.ephemeral_marker()) || is_half_made();
}

bool SandboxFiles::has_run(const Manifest& present) const {
  const std::vector<Path> scratches = folder_.scratches(present.generation);
  // A power cut can bring back a deleted start marker, so a flush outweighs the marker.
  return !scratches.empty() && (!file_exists(folder_.start_marker(present.generation)) ||
                                std::ranges::any_of(scratches, has_flushed));
}

Manifest SandboxFiles::newest_disk(const Manifest& present, const std::stop_token& stop) const {
  return salvage_disk(store_, present, OpenScratches(folder_, present.generation), stop);
}

Commit SandboxFiles::resume(Manifest present, const Start& start) {
  // The guest must not flush over a manifest that a power cut could take back.
  folder_.sync_first_manifest();
  folder_.sync_commit();
  Manifest starting = present;
  const bool has_failed_before = folder_.has_start_marker();
  if (has_failed_before) {
    mark_volumes_stale(starting);
  }
  try {
    start(starting, begin_start(starting));
    remove_file(folder_.start_marker(present.generation));
  } catch (const Error& error) {
    abandon_start(present.generation);
    // The marker would make the guest drop its mounts, and the files that it has open on them.
    if (error.code() == ErrorCode::kCancelled && !has_failed_before) {
      remove_file(folder_.start_marker(present.generation));
    }
    throw;
  } catch (...) {
    abandon_start(present.generation);
    throw;
  }
  return {std::move(present)};
}

Commit SandboxFiles::boot(const Manifest& present, const Start& start,
                          const std::stop_token& stop) {
  return replace(newest_disk(present, stop), start);
}

Commit SandboxFiles::return_to_last_save(Manifest present, const std::string& snapshot_id,
                                         const Start& start, const std::stop_token& stop) {
  store_.write_snapshot(snapshot_id, newest_disk(present, stop));
  ++present.generation;
  try {
    return replace(std::move(present), start);
  } catch (...) {
    store_.remove(Store::Kind::kSnapshot, snapshot_id);
    throw;
  }
}

// The commit comes after the start, so that layers which cannot run here replace nothing.
Commit SandboxFiles::replace(Manifest next, const Start& start) {
  mark_volumes_stale(next);
  clear_generation(next.generation);
  std::optional<Commit> commit;
  try {
    start(next, begin_start(next));
    commit = update(next);
    remove_file(folder_.start_marker(next.generation));
  } catch (const Error& error) {
    if (!commit) {
      abandon_start(next.generation);
      throw;
    }
    commit->unsynced = error;
  }
  return std::move(*commit);
}

Commit SandboxFiles::save(const Manifest& present, const FrozenMachine& machine,
                          const std::stop_token& stop) {
  UnsyncedFiles unsynced(store_);
  const Manifest next = save_machine(store_, machine, present,
                                     OpenScratches(folder_, present.generation), unsynced, stop);
  sync_volumes(store_, next);
  unsynced.sync();
  clear_generation(next.generation);
  return update(next);
}

OpenScratches SandboxFiles::seal_scratch(
    const Manifest& present, const std::function<void(const Fd& next_scratch)>& capture) const {
  OpenScratches sealed(folder_, present.generation);
  const Path next = folder_.later_scratch(present.generation, sealed.paths.size());
  const Fd file = make_scratch(next);
  try {
    // The guest may flush to the new file at once.
    sync_directory(folder_.path());
    capture(file);
  } catch (const Error& error) {
    // A monitor that ended may have used the file first.
    if (error.code() != ErrorCode::kSandboxCrashed) {
      ::unlink(next.c_str());
    }
    throw;
  }
  return sealed;
}

// For a moment the guest's scratch file has a name in both generations, so whichever manifest a
// crash leaves, all that the guest has flushed is on top of it.
Commit SandboxFiles::commit_under_guest(const Manifest& saved, const OpenScratches& sealed) {
  const Path live = folder_.later_scratch(saved.generation - 1, sealed.paths.size());
  const Path renamed = folder_.scratch(saved.generation);
  clear_generation(saved.generation);
  check(::link(live.c_str(), renamed.c_str()), "make {}", renamed.native());
  sync_directory(folder_.path());
  return update(saved);
}

void SandboxFiles::cancel_run(const Manifest& saved) const {
  remove_file(folder_.scratch(saved.generation));
}

Commit SandboxFiles::salvage(const Manifest& present) {
  const Manifest next = newest_disk(present);
  clear_generation(next.generation);
  return update(next);
}

Commit SandboxFiles::update(const Manifest& next) {
  if (file_exists(folder_.first_manifest())) {
    sync_directory(folder_.path().parent_path());
  }
  const std::string text = format_manifest(next);
  store_.keep(text);
  const Path draft = Store::draft_of(folder_.manifest());
  try {
    write_synced(draft, text);
    make_marker(folder_.commit_marker());
    rename_file(draft, folder_.manifest());
  } catch (const Error&) {
    ::unlink(draft.c_str());
    throw;
  }
  Commit commit{next};
  try {
    folder_.sync_commit();
  } catch (const Error& error) {
    commit.unsynced = error;
  }
  return commit;
}

void SandboxFiles::remove() {
  if (lock_ && file_exists(folder_.path())) {
    store_.remove(Store::Kind::kSandbox, id_);
    ::unlink((store_.ephemeral_list() / id_).c_str());
  }
  lock_ = {};
}

// A scratch file that a failed attempt at this generation left behind belongs to other layers, and
// must not be read over the new ones.
void SandboxFiles::clear_generation(uint64_t generation) const {
  const bool had_scratch = remove_file(folder_.scratch(generation));
  if (remove_file(folder_.start_marker(generation)) || had_scratch) {
    sync_directory(folder_.path());
  }
}

Scratch SandboxFiles::begin_start(const Manifest& manifest) const {
  make_marker(folder_.start_marker(manifest.generation));
  Scratch scratch{.file = make_scratch(folder_.scratch(manifest.generation))};
  if (has_writable_volume(manifest)) {
    // After a power cut, the marker and the scratch file are the only sign that the guest may have
    // changed its volumes.
    sync_directory(folder_.path());
  }
  scratch.unsynced.push_back(open_file(folder_.path(), O_RDONLY));
  return scratch;
}

void SandboxFiles::abandon_start(uint64_t generation) const {
  if (remove_file(folder_.scratch(generation))) {
    sync_directory(folder_.path());
  }
}

}  // namespace hutch
