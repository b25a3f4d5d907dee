#include "sandbox/fleet/parts.h"

#include <sys/file.h>

#include <cmath>

#include "base/fail.h"
#include "sandbox/fleet/checks.h"
#include "sandbox/fleet/schema.h"
#include "sandbox/store/hash.h"

namespace hutch {
namespace {

Rates checked_rates(const Rates& rates) {
  for (const double rate : {rates.vcpu_hour, rates.memory_gib_hour, rates.storage_gib_month}) {
    if (std::isnan(rate) || rate < 0 || rate > kMaxRate) {
      fail(ErrorCode::kInvalidArgument, "a rate must be from 0 to {} dollars, not {}", kMaxRate,
           rate);
    }
  }
  return rates;
}

// The ids of all that a fleet makes begin with this, whose first letter is no hexadecimal digit.
// That is how it tells its own from what other programs keep in the same Home.
std::string id_prefix_of(const FleetOptions& options) {
  if (options.kind == FleetKind::kNamed) {
    return "v" + hash_of(options.name).substr(0, 12);
  }
  return options.kind == FleetKind::kService ? "s" : "";
}

Path stem_of(const FleetOptions& options) {
  const Path home = std::filesystem::absolute(options.home.path);
  if (options.kind == FleetKind::kNamed) {
    return home / "vms" / id_prefix_of(options);
  }
  return options.kind == FleetKind::kService ? home / "fleet" : Path();
}

Fd lock_fleet(const Path& stem, const FleetOptions& options) {
  if (stem.empty()) {
    return {};
  }
  const std::string& home = options.home.path.native();
  make_private_directories(stem.parent_path());
  Fd lock = open_file(stem.native() + ".lock", O_RDWR | O_CREAT);
  const int result = ::flock(lock.get(), LOCK_EX | LOCK_NB);
  if (result < 0 && errno == EWOULDBLOCK && options.kind == FleetKind::kNamed) {
    fail(ErrorCode::kConflict,
         "another `hutch vm` in {} is called {}: choose another name, or give --ephemeral", home,
         quote_name(options.name));
  }
  if (result < 0 && errno == EWOULDBLOCK) {
    fail(ErrorCode::kConflict,
         "another service is using {}: end it with 'hutch shutdown', or set another HUTCH_HOME",
         home);
  }
  check(result, "lock {}", home);
  return lock;
}

std::shared_ptr<Home> open_home(const FleetOptions& fleet) {
  HomeOptions options = fleet.home;
  options.monitor_lifetime = fleet.kind == FleetKind::kService ? MonitorLifetime::kDetached
                                                               : MonitorLifetime::kTiedToOwner;
  options.id_prefix = id_prefix_of(fleet);
  return std::make_shared<Home>(std::move(options));
}

std::optional<Path> database_path(const Path& stem) {
  if (stem.empty()) {
    return std::nullopt;
  }
  const Path path = stem.native() + ".db";
  // SQLite would make it readable by all, and gives the files beside it the same mode.
  open_file(path, O_RDWR | O_CREAT, 0600);
  return path;
}

}  // namespace

FleetParts::FleetParts(FleetOptions options)
    : kind(options.kind),
      rates(checked_rates(options.rates)),
      log(options.home.log),
      stem(stem_of(options)),
      lock(lock_fleet(stem, options)),
      home(open_home(options)),
      admission(options.admission, [this] { return measure_host_room(home->options().path); }),
      spares(home, admission, options.max_spares),
      database(database_path(stem), fleet_migrations()),
      records(database),
      ledger(database),
      keys(database),
      volumes(*this),
      snapshots(*this),
      previews(database, roster) {}

}  // namespace hutch
