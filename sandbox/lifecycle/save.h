#pragma once

#include <functional>
#include <vector>

#include "sandbox/store/run_folder.h"
#include "sandbox/store/store.h"
#include "sandbox/store/unsynced_files.h"
#include "vmm/machine_spec.h"

// These functions turn what a guest has changed into layers. The caller must write the manifest.
// Hold the store.

namespace hutch {

class ControlChannel;

// The source of a save: a frozen monitor, a capture, or a fake in tests. Each function streams one
// file.
struct FrozenMachine {
  using Sink = std::function<void(Bytes)>;

  static FrozenMachine of(ControlChannel& source, const Shape& shape);

  std::function<void(const Sink&)> save_state;
  std::function<void(const Sink&)> save_memory;
};

// Where a starting guest's writes go.
struct Scratch {
  Fd file;
  // The files and folders that the monitor must sync before it acknowledges the guest's first
  // flush.
  std::vector<Fd> unsynced;
};

// Makes a new, empty file. It does not truncate an old one, which a dying monitor may still write
// to.
Fd make_scratch(const Path& path);

// The scratch files of a running guest, from the oldest on. Open them before the guest is frozen or
// captured, since Linux tells only a file that is open already of a failed writeback.
struct OpenScratches {
  OpenScratches(const RunFolder& folder, uint64_t generation);

  std::vector<Path> paths;
  std::vector<Fd> files;
};

// The next generation of `base`, with all that a frozen machine has changed since. Its new files
// are added to `unsynced`. After a devices::SyncFailure, the machine must not run on.
Manifest save_machine(Store& store, const FrozenMachine& frozen, Manifest base,
                      const OpenScratches& scratches, UnsyncedFiles& unsynced,
                      const std::stop_token& stop = {});

// Makes all that the guest has written to its volumes durable, whether or not it has flushed. After
// a devices::SyncFailure, the machine must not run on.
void sync_volumes(const Store& store, const Manifest& manifest);

// The next generation of `base` after a crash: no saved machine, and the disk as the guest last
// flushed it. Its new files are durable.
Manifest salvage_disk(Store& store, Manifest base, const OpenScratches& scratches,
                      const std::stop_token& stop = {});

// The size of the files that `after` has and `before` has not.
uint64_t bytes_added(Manifest before, Manifest after);

}  // namespace hutch
