#include "service/fleet/parts.h"

#include <cmath>

#include "base/fail.h"
#include "service/fleet/schema.h"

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

std::shared_ptr<Home> open_home(const FleetOptions& fleet, const FleetIdentity& identity) {
  HomeOptions options = fleet.home;
  options.monitor_lifetime = fleet.kind == FleetKind::kService ? MonitorLifetime::kDetached
                                                               : MonitorLifetime::kTiedToSupervisor;
  options.id_prefix = identity.id_prefix();
  return std::make_shared<Home>(std::move(options), fleet.backends);
}

std::function<HostRoom()> room_meter(const HomeOptions& home) {
  return [path = home.path, cgroups = cgroups_above_monitors(home.cgroup)] {
    return measure_host_room(path, cgroups);
  };
}

std::optional<Path> database_path(const FleetIdentity& identity) {
  const Path path = identity.file(".db");
  if (path.empty()) {
    return std::nullopt;
  }
  // SQLite would make it readable by all, and gives the files beside it the same mode.
  open_file(path, O_RDWR | O_CREAT, 0600);
  return path;
}

}  // namespace

FleetParts::FleetParts(FleetOptions options)
    : kind(options.kind),
      name(options.name),
      rates(checked_rates(options.rates)),
      log(options.home.log),
      identity(options),
      home(open_home(options, identity)),
      admission(options.admission, room_meter(home->options())),
      spares(home, admission, options.max_spares, identity.file(".spares")),
      database(database_path(identity), fleet_migrations()),
      clock(database, identity.file(".stamp")),
      revocations(identity.file(".revoked")),
      records(database),
      ledger(database),
      keys(database, revocations),
      volumes(*this),
      snapshots(*this),
      previews(database, revocations, registry) {}

}  // namespace hutch
