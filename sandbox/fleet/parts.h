#pragma once

#include <atomic>
#include <memory>

#include "sandbox/fleet/admission.h"
#include "sandbox/fleet/database.h"
#include "sandbox/fleet/identity.h"
#include "sandbox/fleet/keys.h"
#include "sandbox/fleet/ledger.h"
#include "sandbox/fleet/metrics.h"
#include "sandbox/fleet/name_locks.h"
#include "sandbox/fleet/options.h"
#include "sandbox/fleet/previews.h"
#include "sandbox/fleet/record_table.h"
#include "sandbox/fleet/revocations.h"
#include "sandbox/fleet/roster.h"
#include "sandbox/fleet/service_clock.h"
#include "sandbox/fleet/snapshots.h"
#include "sandbox/fleet/spares.h"
#include "sandbox/fleet/volumes.h"

namespace hutch {

// What a Fleet is made of. Each part may use those above it, and is safe from many threads.
struct FleetParts {
  explicit FleetParts(FleetOptions options);

  const FleetKind kind;
  const std::string name;
  const Rates rates;
  const Log log;
  const FleetIdentity identity;
  const std::shared_ptr<Home> home;
  // Whether some layer may have lost its last user since garbage was collected.
  std::atomic<bool> has_garbage = true;

  Metrics metrics;
  Admission admission;
  Spares spares;
  Database database;
  ServiceClock clock;
  Revocations revocations;
  RecordTable records;
  Ledger ledger;
  Keys keys;
  Volumes volumes;
  Snapshots snapshots;
  NameLocks name_locks;
  Roster roster;
  Previews previews;
};

}  // namespace hutch
