#pragma once

#include <functional>
#include <vector>

#include "sandbox/store/store.h"
#include "vmm/machine_spec.h"

// These functions turn what a guest has changed into layers. The layers are durable on return, but
// the caller must write the manifest. Hold the store.

namespace hutch {

class Monitor;

// The source of a save: a frozen monitor, or a fake in tests. Each function streams one file.
struct FrozenMachine {
  using Sink = std::function<void(Bytes)>;

  static FrozenMachine of(Monitor& monitor, const Shape& shape);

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

// The next generation of `base`, with all that a frozen machine has changed since. After a
// devices::SyncFailure, the machine must not run on.
Manifest save_machine(Store& store, const FrozenMachine& frozen, Manifest base,
                      const Path& scratch);

// The next generation of `base` after a crash: no saved machine, and the disk as the guest last
// flushed it.
Manifest salvage_disk(Store& store, Manifest base, const Path& scratch);

// Opens the layers that were just saved from a frozen machine, so that the machine can continue on
// top of them.
vmm::RebaseSpec describe_rebase(Store& store, const Manifest& saved, Fd empty_scratch);

// The size of the files that `after` has and `before` has not.
uint64_t bytes_added(Manifest before, Manifest after);

}  // namespace hutch
