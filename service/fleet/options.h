#pragma once

#include <cstdint>

#include "base/size.h"
#include "sandbox/home_impl.h"
#include "service/fleet/usage.h"

namespace hutch {

// What the host must have left for the fleet to take on more.
struct AdmissionLimits {
  uint64_t min_free_memory = 256 * kMiB;
  uint64_t min_free_disk = 256 * kMiB;
};

enum class FleetKind {
  // Its database is in the Home, which has room for one such fleet at a time. Its monitors are
  // detached, and it adopts what the last one left.
  kService,
  // For `hutch vm`. It has a database of its own in the Home, under its name. Its monitors are tied
  // to this process, and it takes up what the last one of that name left.
  kNamed,
  // Its database is in memory and its monitors are tied to this process. It knows only the
  // sandboxes that it made, and stops them when it is destroyed. If its process is killed,
  // the next fleet in the Home does.
  kPrivate,
};

struct FleetOptions {
  FleetKind kind = FleetKind::kService;
  // The kind decides its monitor_lifetime and id_prefix. The fleet logs to its log.
  HomeOptions home;
  Home::Backends backends;
  Rates rates;
  AdmissionLimits admission;
  // How many sandboxes may be kept started ahead of need, in all.
  uint32_t max_spares = 8;
  // Of one that is kNamed.
  std::string name;
};

}  // namespace hutch
