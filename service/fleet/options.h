#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/host_clock.h"
#include "base/size.h"
#include "sandbox/home_impl.h"
#include "service/fleet/headroom.h"
#include "service/fleet/usage.h"

namespace hutch {

// What the host must have left for the fleet to take on more.
struct AdmissionLimits {
  uint64_t min_free_memory = 256 * kMiB;
  uint64_t min_free_disk = 256 * kMiB;
};

enum class FleetKind {
  // For `hutch serve`, of which a Home has one at a time. The database is in the Home. Monitors are
  // detached, so they outlive the service, and the next service adopts them.
  kService,
  // For `hutch vm`. The fleet has its own database in the Home, found by the fleet's name. Monitors
  // end with this process, and the next fleet of that name reopens the sandboxes.
  kNamed,
  // For `hutch vm --ephemeral`. The database is in memory, and monitors end with this process. The
  // fleet knows only the sandboxes that it made, and stops them when it is destroyed. If the
  // process is killed, the next fleet in the Home stops them.
  kPrivate,
};

struct FleetOptions {
  FleetKind kind = FleetKind::kService;
  // The fleet sets monitor_lifetime and id_prefix from `kind`, and logs to `home.log`.
  HomeOptions home;
  Home::Backends backends;
  Rates rates;
  AdmissionLimits admission;
  // The limit on spare sandboxes, over all tenants. See Spares.
  uint32_t max_spares = 8;
  // How many events of each type are kept for each tenant.
  uint32_t max_events = 100'000;
  // See oci::PullRequest::mirror.
  std::string registry_mirror = {};
  // The name of a kNamed fleet.
  std::string name;

  // The rest is for tests.

  // It must outlive the fleet.
  const HostClock* host_clock = &HostClock::real();
  // If set, admission calls this instead of measuring the host, from any thread.
  std::function<Headroom()> measure_headroom;
  // If false, the fleet does nothing by itself until Fleet::run_housekeeping() is called.
  bool background_threads = true;
};

}  // namespace hutch
