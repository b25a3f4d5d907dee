#pragma once

#include "sandbox/home.h"
#include "sandbox/monitor/run_folder.h"
#include "sandbox/store/manifest.h"

// The two runs that make a template quick to start from. Hold the store.

namespace hutch {

// Boots `blank`, runs its image's warm-up, and saves it.
Manifest boot_and_warm_up(Home& home, const RunFolder& folder, const Manifest& blank);

// Restores `saved` as a create would, runs a usual first command, and returns the working set.
StoredFile rehearse(Home& home, const RunFolder& folder, const Manifest& saved);

}  // namespace hutch
