#pragma once

#include <atomic>
#include <memory>

#include "base/fd.h"
#include "sandbox/fleet/admission.h"
#include "sandbox/fleet/database.h"
#include "sandbox/fleet/keys.h"
#include "sandbox/fleet/ledger.h"
#include "sandbox/fleet/metrics.h"
#include "sandbox/fleet/name_locks.h"
#include "sandbox/fleet/options.h"
#include "sandbox/fleet/previews.h"
#include "sandbox/fleet/record_table.h"
#include "sandbox/fleet/roster.h"
#include "sandbox/fleet/snapshots.h"
#include "sandbox/fleet/spares.h"
#include "sandbox/fleet/volumes.h"

namespace hutch {

// What a Fleet is made of. Each part may use those above it, and is safe from many threads.
struct FleetParts {
  explicit FleetParts(FleetOptions options);

  const FleetKind kind;
  const Rates rates;
  const Log log;
  // Its database is this with ".db". Empty for a private fleet.
  const Path stem;
  const Fd lock;
  const std::shared_ptr<Home> home;
  // Whether some layer may have lost its last user since garbage was collected.
  std::atomic<bool> has_garbage = true;

  Metrics metrics;
  Admission admission;
  Spares spares;
  Database database;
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
