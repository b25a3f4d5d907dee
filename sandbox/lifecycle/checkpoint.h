#pragma once

#include "sandbox/monitor/monitor.h"
#include "sandbox/store/store.h"

// Turning what has changed into layers. The layers are durable when these return, and the manifest
// is the caller's to write. Hold the store.

namespace hutch {

// The next generation of `base`, with all that a frozen machine has changed since.
Manifest save_machine(Store& store, Monitor& monitor, Manifest base, const Path& scratch);

// The next generation of `base`, with no machine, and with the disk as a guest that is gone last
// flushed it.
Manifest salvage_disk(Store& store, Manifest base, const Path& scratch);

// Lets a frozen machine go on from the layers that were saved of it.
void rebase_machine(Store& store, Monitor& monitor, const Manifest& saved, Fd empty_scratch);

// The size of the files that `after` has and `before` has not.
uint64_t bytes_added(Manifest before, Manifest after);

}  // namespace hutch
