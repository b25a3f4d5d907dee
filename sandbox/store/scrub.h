#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>

#include "hutch/error.h"
#include "sandbox/store/store.h"

namespace hutch {

// Checks every manifest, and the hash of every file that a manifest names, reading from the disk at
// no more than `bytes_per_second`. Each damaged file is reported once. Throws kCancelled if a stop
// is requested.
void scrub(Store& store, uint64_t bytes_per_second, const std::stop_token& stop,
           const std::function<void(const Error& damage)>& report);

}  // namespace hutch
