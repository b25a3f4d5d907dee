#pragma once

#include <atomic>
#include <memory>

#include "sandbox/store/run_folder.h"
#include "service/fleet/admission.h"
#include "service/fleet/backups.h"
#include "service/fleet/database.h"
#include "service/fleet/events.h"
#include "service/fleet/identity.h"
#include "service/fleet/keys.h"
#include "service/fleet/ledger.h"
#include "service/fleet/load.h"
#include "service/fleet/metrics.h"
#include "service/fleet/name_locks.h"
#include "service/fleet/options.h"
#include "service/fleet/previews.h"
#include "service/fleet/quotas.h"
#include "service/fleet/record_table.h"
#include "service/fleet/registry.h"
#include "service/fleet/reopening.h"
#include "service/fleet/revocations.h"
#include "service/fleet/service_clock.h"
#include "service/fleet/sessions.h"
#include "service/fleet/snapshots.h"
#include "service/fleet/spares.h"
#include "service/fleet/start_queue.h"
#include "service/fleet/volumes.h"

namespace hutch {

// The components of a Fleet, in the order of their construction. Each may use those above it, and
// is safe from many threads.
//
// Locks are taken in this order: a name in `name_locks` or in a Catalog, a ManagedSandbox's
// pause_mutex_, the Sandbox's own lock, a ManagedSandbox's mutex_, the Database's locks. The
// mutexes of Registry, Admission, Spares, VolumeLocks and Metrics come last: no other lock is taken
// under them.
struct FleetParts {
  explicit FleetParts(const FleetOptions& options);

  RunFolder folder_of(const std::string& sandbox_id) const;

  const FleetKind kind;
  const std::string name;
  const Rates rates;
  const Log log;
  const HostClock& host_clock;
  const FleetIdentity identity;
  const std::shared_ptr<Home> home;
  // Whether some layer may have lost its last user since garbage was collected.
  std::atomic<bool> has_garbage = true;

  Metrics metrics;
  Admission admission;
  StartQueue starts;
  Spares spares;
  Database database;
  ServiceClock clock;
  Revocations revocations;
  RecordTable records;
  Ledger ledger;
  Events events;
  Quotas quotas;
  Keys keys;
  Volumes volumes;
  Snapshots snapshots;
  NameLocks name_locks;
  Registry registry;
  Previews previews;
  Sessions sessions;
  Reopening reopening;
  LoadMeter load;
  Backups backups;
};

}  // namespace hutch
