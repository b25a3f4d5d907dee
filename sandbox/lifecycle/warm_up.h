#pragma once

#include "hutch/home.h"
#include "sandbox/store/manifest.h"
#include "sandbox/store/run_folder.h"

// The two runs that make a template quick to start from. Hold the store.

namespace hutch {

// What the warm-up reads stays in the guest's page cache, which every sandbox then shares.
inline constexpr const char* kWarmUp = "if [ -x /etc/hutch/warm-up ]; then /etc/hutch/warm-up; fi";

// Boots `blank`, runs its image's warm-up, and saves it.
Manifest boot_and_warm_up(Home& home, const RunFolder& folder, const Manifest& blank,
                          const std::stop_token& stop);

// Restores `saved` as a create would, runs a usual first command, and returns the working set.
StoredFile record_working_set(Home& home, const RunFolder& folder, const Manifest& saved,
                              const std::stop_token& stop);

}  // namespace hutch
