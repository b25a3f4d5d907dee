#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/file_lock.h"
#include "hutch/error.h"
#include "sandbox/lifecycle/save.h"
#include "sandbox/store/run_folder.h"

namespace hutch {

// A change that has been made: renaming the manifest is the commit, whatever fails after it.
struct [[nodiscard]] Commit {
  Manifest manifest;
  // Why a power cut might still undo it.
  std::optional<Error> unsynced;

  // Throws that. Call it once the machine has been brought into line with the manifest.
  void require_durable() const;
};

// Changes one sandbox's folder, in an order that leaves the old state or the new wherever a system
// call fails, the process dies or the power goes. A method that throws has changed nothing.
// For one thread at a time. Hold the store for whatever gives a Commit.
class SandboxFiles {
 public:
  // Starts a machine on those layers. If the method that called it throws, end that machine.
  using Start = std::function<void(const Manifest& manifest, Scratch scratch)>;

  SandboxFiles(Store& store, std::string id);

  // One of these two comes first, and takes the sandbox's lock until this object's end.
  // With kCached, call RunFolder::sync_first_manifest() soon.
  Commit create(const Manifest& manifest, Durability durability, const Start& start);
  // Throws kSandboxNotFound, or kConflict if anyone else has the sandbox.
  void lock();

  // Whether its create never finished, or a power cut has undone it. Nothing was written in it.
  bool is_half_made() const;
  // Whether a guest has run on since the manifest's last save. If not, it is paused.
  bool has_run(const Manifest& present) const;

  // The disk with all that the guest has flushed to it, as the next generation. It commits nothing.
  Manifest newest_disk(const Manifest& present) const;

  // Runs on from a pause.
  Commit resume(Manifest present, const Start& start);
  // Boots the disk, with all that the guest has flushed to it.
  Commit boot(const Manifest& present, const Start& start);
  // Runs on from the last save, once the disk as it is now has become a snapshot.
  Commit return_to_last_save(Manifest present, const std::string& snapshot_id, const Start& start);
  // Runs on from other layers, which are the next generation.
  Commit replace(Manifest next, const Start& start);

  // Leaves it paused, with what a frozen machine holds.
  Commit save(const Manifest& present, const FrozenMachine& machine);
  // The same, but it runs on: `prepare` gets the next scratch file just before the commit.
  Commit save_and_run_on(const Manifest& present, const FrozenMachine& machine,
                         const std::function<void(const Manifest& next, Fd scratch)>& prepare);
  // Leaves it paused after all, if the machine has not been thawed since.
  void cancel_run(const Manifest& saved) const;
  // Leaves one that has crashed paused, with its disk and no machine.
  Commit salvage(const Manifest& present);
  // For a manifest whose layers have the same contents.
  Commit update(const Manifest& next);

  // Deletes it, and lets go of it.
  void remove();

 private:
  void clear_generation(uint64_t generation) const;
  Scratch begin_start(const Manifest& manifest) const;
  void abandon_start(uint64_t generation) const;

  Store& store_;
  const std::string id_;
  const RunFolder folder_;
  FileLock lock_;
};

}  // namespace hutch
