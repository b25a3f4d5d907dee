#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/file_lock.h"
#include "hutch/error.h"
#include "sandbox/lifecycle/save.h"
#include "sandbox/store/run_folder.h"

namespace hutch {

// A change that has taken effect. Renaming the manifest commits a change, whatever fails after
// that.
struct [[nodiscard]] Commit {
  Manifest manifest;
  // Set if the sync after the rename failed, so that a power cut might still undo the change.
  std::optional<Error> unsynced;

  // Throws `unsynced`, if it is set. Call this once the machine agrees with the new manifest.
  void require_durable() const;
};

// Changes one sandbox's folder, in an order that leaves either the old state or the new if a system
// call fails, the process dies or the power goes. A method that throws has changed nothing. For one
// thread at a time. Hold the store for each method that returns a Commit.
class SandboxFiles {
 public:
  // Starts a machine from the manifest. If the method that called this function throws afterwards,
  // its caller must end that machine. It may throw kCancelled only before a restored guest has run
  // with its volumes.
  using Start = std::function<void(const Manifest& manifest, Scratch scratch)>;

  SandboxFiles(Store& store, std::string id, bool marks_unclaimed = false);

  // Call create(), create_copy() or lock() first. Each takes the flock on the sandbox's folder, and
  // keeps it until remove() or this object's end. After a create(), call
  // RunFolder::sync_first_manifest() soon.
  Commit create(const Manifest& manifest, const Start& start);
  // The copy is durable on return. It starts while the manifest's files are still `unsynced`, which
  // may be null.
  Commit create_copy(const Manifest& manifest, UnsyncedFiles* unsynced, const Start& start);
  // Throws kSandboxNotFound, or kConflict if anyone else has the sandbox.
  void lock();
  // Returns false where lock() would throw.
  [[nodiscard]] bool try_lock();

  // Whether the sandbox's create never finished, or a power cut undid it. The guest of such a
  // sandbox has flushed nothing that anyone was told of.
  bool is_half_made() const;
  // Whether the sandbox is garbage unless somebody has its lock: it is half made, or ephemeral.
  bool is_disposable() const;
  // Whether a guest has run since the last save. If not, the sandbox is paused.
  bool has_run(const Manifest& present) const;

  // The disk with all that the guest has flushed to it, as the next generation. It commits nothing.
  Manifest newest_disk(const Manifest& present, const std::stop_token& stop = {}) const;

  // Restores a paused sandbox.
  Commit resume(Manifest present, const Start& start);
  // Boots the disk, with all that the guest has flushed to it.
  Commit boot(const Manifest& present, const Start& start, const std::stop_token& stop = {});
  // Keeps the newest disk as a snapshot, and then restores the last save.
  Commit return_to_last_save(Manifest present, const std::string& snapshot_id, const Start& start,
                             const std::stop_token& stop = {});
  // Starts a machine from other layers, and commits those as the next generation.
  Commit replace(Manifest next, const Start& start);

  // Saves a frozen machine, and leaves the sandbox paused.
  Commit save(const Manifest& present, const FrozenMachine& machine,
              const std::stop_token& stop = {});
  // A save that the guest does not wait for takes these two steps, with a save_machine() between.
  // The first has `capture` give the guest a new scratch file, and returns the ones below that.
  OpenScratches seal_scratch(const Manifest& present,
                             const std::function<void(const Fd& next_scratch)>& capture) const;
  // The second commits the save, whose files must be durable, with the guest running on top of it.
  Commit commit_under_guest(const Manifest& saved, const OpenScratches& sealed);
  // Turns a sandbox whose guest has not run since its last save into a paused one.
  void cancel_run(const Manifest& saved) const;
  // Leaves a crashed sandbox paused, with its newest disk and no saved machine.
  Commit salvage(const Manifest& present);
  // Commits a manifest without starting anything, as after a merge or a change of settings.
  Commit update(const Manifest& next);

  // Deletes the sandbox, and releases its lock.
  void remove();

 private:
  void make_folder(const Manifest& manifest,
                   const std::function<void(const RunFolder& draft)>& fill);
  void clear_generation(uint64_t generation) const;
  Scratch begin_start(const Manifest& manifest) const;
  void abandon_start(uint64_t generation) const;

  Store& store_;
  const std::string id_;
  const RunFolder folder_;
  const bool marks_unclaimed_;
  FileLock lock_;
};

}  // namespace hutch
