#pragma once

#include <functional>
#include <vector>

#include "sandbox/store/store.h"
#include "vmm/machine_spec.h"

// Turning what has changed into layers. The layers are durable when these return, and the manifest
// is the caller's to write. Hold the store.

namespace hutch {

class Monitor;

// Each function streams one file.
struct FrozenMachine {
  using Sink = std::function<void(Bytes)>;

  static FrozenMachine of(Monitor& monitor, const Shape& shape);

  std::function<void(const Sink&)> save_state;
  std::function<void(const Sink&)> save_memory;
};

// Where a starting guest's writes go.
struct Scratch {
  Fd file;
  // What must be durable too before the guest is told that a write is.
  std::vector<Fd> unsynced;
};

// An empty file in place of any that was there, which a dying monitor may still have open.
Fd make_scratch(const Path& path);

// The next generation of `base`, with all that a frozen machine has changed since. After a
// devices::SyncFailure, the machine must not run on.
Manifest save_machine(Store& store, const FrozenMachine& frozen, Manifest base,
                      const Path& scratch);

// The next generation of `base`, with no machine, and with the disk as a guest that is gone last
// flushed it.
Manifest salvage_disk(Store& store, Manifest base, const Path& scratch);

// What lets a frozen machine go on from the layers that were saved of it.
vmm::RebaseSpec describe_rebase(Store& store, const Manifest& saved, Fd empty_scratch);

// The size of the files that `after` has and `before` has not.
uint64_t bytes_added(Manifest before, Manifest after);

}  // namespace hutch
