#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>

#include "hutch/error.h"
#include "sandbox/store/store.h"

namespace hutch {

// Checks every manifest, and hashes every file that one names as the disk has it, at no more than
// that speed. Each damaged file is reported once. Throws kCancelled at a stop.
void scrub(Store& store, uint64_t bytes_per_second, const std::stop_token& stop,
           const std::function<void(const Error& damage)>& report);

}  // namespace hutch
