#include "service/fleet/recovery.h"

#include <algorithm>
#include <set>

#include "hutch/error.h"
#include "sandbox/home_impl.h"
#include "sandbox/store/run_folder.h"
#include "service/fleet/images.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

using History = ServiceClock::History;

constexpr size_t kRecoveryThreads = 256;
constexpr std::chrono::seconds kRecoveryStallTime(2);
constexpr std::chrono::seconds kRecoveryRetryDelay(15);

std::set<std::string> made_by(const FleetParts& parts, const std::vector<std::string>& ids) {
  std::set<std::string> own;
  for (const std::string& id : ids) {
    if (id.starts_with(parts.identity.id_prefix())) {
      own.insert(id);
    }
  }
  return own;
}

std::string recovered_name(const std::string& id) {
  return "recovered-" + id;
}

std::shared_ptr<ManagedSandbox> register_recovered(FleetParts& parts, const SandboxRecord& record,
                                                   std::shared_ptr<Sandbox> sandbox,
                                                   Quotas::Claim& quota) {
  VolumeLocks::Claim volumes = parts.volumes.claim_mounted(sandbox->volumes());
  if (sandbox->status().state == SandboxState::kRunning) {
    parts.log(LogLevel::kInfo, "adopted", {{"sandbox", record.id}});
  }
  return ManagedSandbox::add_to_fleet(parts, record, std::move(sandbox), std::move(volumes), quota);
}

void erase_row(FleetParts& parts, const SandboxRecord& record) {
  parts.ledger.record_storage(record.id, record.tenant, 0, parts.clock.instant());
  parts.records.erase(record.id);
}

void reopen(FleetParts& parts, const SandboxRecord& record, Quotas::Claim& quota) {
  remove_file(parts.folder_of(record.id).unclaimed_marker());
  std::shared_ptr<Sandbox> sandbox = open_if_made(parts.home, record.id);
  if (!sandbox) {
    erase_row(parts, record);
    quota.set({});
    return;
  }
  try {
    sandbox->take_image_scope(image_scope_of(record.tenant));
  } catch (const Error& error) {
    parts.log(LogLevel::kError, "record_failed",
              {{"sandbox", record.id}, {"reason", error.what()}});
  }
  const std::shared_ptr<ManagedSandbox> managed =
      register_recovered(parts, record, std::move(sandbox), quota);
  quota.set({});
  // The lease's last renewal may never have reached the disk, so give it a whole term.
  if (record.lease && parts.clock.history() == History::kUnclean) {
    managed->extend_lease(std::nullopt);
  }
}

// An interrupted stop can leave such a folder.
bool holds_nothing(const RunFolder& folder) {
  return !folder.read_manifest_text() &&
         std::ranges::all_of(folder.scratch_files(), RunFolder::is_start_marker);
}

void recover_sandbox_without_row(FleetParts& parts, const std::string& id) {
  const RunFolder folder = parts.folder_of(id);
  // Before the opening, which tidies the folder of a sandbox that has crashed.
  const bool is_unclaimed = file_exists(folder.unclaimed_marker());
  std::shared_ptr<Sandbox> sandbox = open_if_made(parts.home, id);
  if (!sandbox) {
    return;
  }
  if (is_unclaimed || holds_nothing(folder)) {
    sandbox->stop();
    parts.log(LogLevel::kInfo, "unused_sandbox_stopped", {{"sandbox", id}});
    return;
  }
  const Tenant administrator = Tenant::administrator();
  SandboxRecord record{
      .id = id,
      .tenant = administrator,
      .name = recovered_name(id),
      .created = parts.host_clock.date(),
      .last_active = parts.clock.now(),
  };
  // `hutch vm` finds its one sandbox by name, and would otherwise create an empty one.
  if (parts.kind == FleetKind::kNamed && !parts.records.id_of(administrator, parts.name)) {
    record.name = parts.name;
    record.policy.idle_pause = {};
  }
  parts.records.insert(record);
  Quotas::Claim quota(parts.quotas, administrator);
  register_recovered(parts, record, std::move(sandbox), quota);
  parts.log(LogLevel::kWarning, "recovered", {{"id", id}});
}

// Only a monitor or another machine can keep the reopening of a sandbox waiting.
bool may_be_slow_to_open(const FleetParts& parts, const std::string& id) {
  return parts.home->impl().remote() != nullptr ||
         file_exists(parts.folder_of(id).control_socket());
}

// A sandbox counts against its quota even while it cannot be opened, and its guest may be running.
Amounts quota_until_open(const FleetParts& parts, const std::string& id) {
  Amounts amounts;
  try {
    if (may_be_slow_to_open(parts, id)) {
      amounts = amounts_of_run(read_manifest(parts.folder_of(id).manifest()).shape);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the opening reports it.
  }
  amounts[Resource::kSandboxes] = 1;
  return amounts;
}

}  // namespace

std::shared_ptr<Sandbox> open_if_made(const std::shared_ptr<Home>& home, const std::string& id) {
  try {
    return Sandbox::open(home, id);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kSandboxNotFound) {
      throw;
    }
    return nullptr;
  }
}

Recovery::Recovery(FleetParts& parts)
    : parts_(parts),
      workers_(
          kRecoveryThreads, kRecoveryRetryDelay,
          [&parts](const std::string& id, const std::exception& error) {
            parts.log(LogLevel::kError, "recovery_failed", {{"id", id}, {"reason", error.what()}});
          },
          parts.host_clock) {
  if (parts.kind == FleetKind::kPrivate) {
    return;
  }
  if (parts.clock.history() == History::kStale) {
    parts.records.keep_all_until_stopped();
    parts.log(LogLevel::kWarning, "database_is_stale",
              {{"file", parts.identity.file(".db")},
               {"effect", "every sandbox has lost its lease, and is kept until it is stopped"}});
  }
  parts.revocations.enforce(parts.database, parts.home->sandbox_ids());
  parts.keys.load();
  recover_catalog(parts.volumes.catalog(), parts.home->volume_ids());
  recover_catalog(parts.snapshots.catalog(), parts.home->snapshot_ids());
  recover_sandboxes();
  // `hutch vm` has no use for a fleet without its one sandbox.
  workers_.finish(parts.kind == FleetKind::kService ? kRecoveryStallTime : std::chrono::days(1));
}

// One sandbox, snapshot or volume that cannot be opened must not keep the service from starting.
void Recovery::attempt(const std::string& id, const Step& step) {
  try {
    step.run();
  } catch (const std::exception& error) {
    parts_.log(LogLevel::kError, "recovery_failed", {{"id", id}, {"reason", error.what()}});
    const std::scoped_lock lock(mutex_);
    failed_.emplace(id, step);
  }
  parts_.reopening.remove(id);
}

void Recovery::retry() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, step] : failed_) {
    workers_.assign(step.tenant, id, [this, id = id, run = step.run] {
      run();
      const std::scoped_lock done(mutex_);
      failed_.erase(id);
    });
  }
}

void Recovery::recover_catalog(Catalog& catalog, const std::vector<std::string>& ids) {
  std::set<std::string> without_row = made_by(parts_, ids);
  for (const CatalogEntry& entry : catalog.list(Tenant::administrator())) {
    const auto erase = [this, &catalog, entry] {
      parts_.ledger.record_storage(entry.id, entry.tenant, 0, parts_.clock.instant());
      catalog.erase(entry.id);
    };
    if (without_row.erase(entry.id) == 0) {
      attempt(entry.id, {entry.tenant, erase});
    }
  }
  for (const std::string& id : without_row) {
    const auto insert = [this, &catalog, id] {
      catalog.insert({.id = id,
                      .tenant = Tenant::administrator(),
                      .name = recovered_name(id),
                      .created = parts_.host_clock.date()});
      parts_.log(LogLevel::kWarning, "recovered", {{"id", id}});
    };
    attempt(id, {Tenant::administrator(), insert});
  }
}

void Recovery::recover_sandboxes() {
  const auto begin = [this](const SandboxRecord& record, std::function<void()> run) {
    const Step step{record.tenant, std::move(run)};
    if (may_be_slow_to_open(parts_, record.id)) {
      parts_.reopening.add(record);
      workers_.assign(step.tenant, record.id, [this, id = record.id, step] { attempt(id, step); });
    } else {
      attempt(record.id, step);
    }
  };
  std::set<std::string> without_row = made_by(parts_, parts_.home->sandbox_ids());
  for (const SandboxRecord& record : parts_.records.load()) {
    if (without_row.erase(record.id) > 0) {
      const auto quota = std::make_shared<Quotas::Claim>(parts_.quotas, record.tenant);
      quota->set(quota_until_open(parts_, record.id));
      begin(record, [this, record, quota] { reopen(parts_, record, *quota); });
    } else {
      attempt(record.id, {record.tenant, [this, record] { erase_row(parts_, record); }});
    }
  }
  for (const std::string& id : without_row) {
    begin({.id = id, .tenant = Tenant::administrator()},
          [this, id] { recover_sandbox_without_row(parts_, id); });
  }
}

}  // namespace hutch
