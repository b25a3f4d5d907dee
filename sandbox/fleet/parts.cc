#include "sandbox/fleet/parts.h"

#include <sys/file.h>

#include <cmath>

#include "base/fail.h"
#include "sandbox/fleet/schema.h"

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

Fd lock_service(const FleetOptions& options) {
  if (options.kind != FleetKind::kService) {
    return {};
  }
  const Path& home = options.home.path;
  make_private_directories(home);
  Fd lock = open_file(home / "fleet.lock", O_RDWR | O_CREAT);
  const int result = ::flock(lock.get(), LOCK_EX | LOCK_NB);
  if (result < 0 && errno == EWOULDBLOCK) {
    fail(ErrorCode::kConflict,
         "another service is using {}: end it with 'hutch shutdown', or set another HUTCH_HOME",
         home.string());
  }
  check(result, "lock {}", home.string());
  return lock;
}

std::shared_ptr<Home> open_home(FleetKind kind, HomeOptions options) {
  const bool is_service = kind == FleetKind::kService;
  options.monitor_lifetime =
      is_service ? MonitorLifetime::kDetached : MonitorLifetime::kTiedToOwner;
  options.id_prefix = is_service ? kServiceIdPrefix : "";
  return std::make_shared<Home>(std::move(options));
}

std::optional<Path> database_path(FleetKind kind, const Home& home) {
  if (kind != FleetKind::kService) {
    return std::nullopt;
  }
  const Path path = std::filesystem::absolute(home.options().path / "fleet.db");
  // SQLite would make it readable by all, and gives the files beside it the same mode.
  open_file(path, O_RDWR | O_CREAT, 0600);
  return path;
}

}  // namespace

FleetParts::FleetParts(FleetOptions options)
    : kind(options.kind),
      rates(checked_rates(options.rates)),
      log(options.home.log),
      service_lock(lock_service(options)),
      home(open_home(kind, std::move(options.home))),
      admission(options.admission, [this] { return measure_host_room(home->options().path); }),
      spares(home, admission, options.max_spares),
      database(database_path(kind, *home), fleet_migrations()),
      records(database),
      ledger(database),
      keys(database),
      volumes(*this),
      snapshots(*this),
      previews(database, roster) {}

}  // namespace hutch
