#include "service/fleet/parts.h"

#include <cmath>

#include "base/fail.h"
#include "network/hub.h"
#include "sandbox/store/store.h"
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
  options.collects_garbage = false;  // The Housekeeper does.
  options.id_prefix = identity.id_prefix();
  Home::Backends backends = fleet.backends;
  backends.marks_unclaimed = true;
  return std::make_shared<Home>(std::move(options), std::move(backends));
}

std::function<Headroom()> headroom_meter(const FleetOptions& options) {
  if (options.measure_headroom) {
    return options.measure_headroom;
  }
  const HomeOptions& home = options.home;
  return [path = home.path, cgroups = cgroups_above_monitors(home.cgroup)] {
    return measure_headroom(path, cgroups);
  };
}

std::optional<Path> database_path(const FleetIdentity& identity) {
  const Path path = identity.file(".db");
  if (path.empty()) {
    return std::nullopt;
  }
  // Create the file here, with a private mode. SQLite would make it readable by all, and gives the
  // write-ahead log the mode of the database.
  open_file(path, O_RDWR | O_CREAT, 0600);
  return path;
}

Events::Options event_options(const FleetOptions& options, const FleetIdentity& identity,
                              const Home& home) {
  const auto secrets_of = [&home](const Tenant& tenant) {
    std::vector<HiddenValue> values;
    for (const network::Secret& secret : home.impl().hub().secrets().all(tenant.name)) {
      values.push_back({secret.info.key, secret.value});
    }
    return values;
  };
  const Path path = identity.file(".events");
  return {.path = path.empty() ? std::nullopt : std::optional(path),
          .kept = options.max_events,
          .secrets_of = secrets_of,
          .clock = options.host_clock,
          .log = options.home.log};
}

}  // namespace

FleetParts::FleetParts(const FleetOptions& options)
    : kind(options.kind),
      name(options.name),
      rates(checked_rates(options.rates)),
      log(options.home.log),
      host_clock(*options.host_clock),
      identity(options),
      home(open_home(options, identity)),
      admission(options.admission, headroom_meter(options), host_clock),
      spares(home, admission, kind == FleetKind::kPrivate ? 0 : options.max_spares, host_clock),
      database(database_path(identity), fleet_migrations()),
      clock(database, identity.file(".stamp"), host_clock),
      revocations(identity.file(".revoked")),
      records(database),
      ledger(database),
      events(event_options(options, identity, *home)),
      quotas(*this),
      keys(database, revocations, host_clock),
      volumes(*this),
      snapshots(*this),
      previews(database, revocations, registry),
      sessions(database),
      load(*this),
      backups(*this) {}

RunFolder FleetParts::folder_of(const std::string& sandbox_id) const {
  return RunFolder(home->impl().store().path_of(Store::Kind::kSandbox, sandbox_id));
}

}  // namespace hutch
