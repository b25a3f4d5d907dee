#include "service/fleet/recovery.h"

#include <algorithm>
#include <set>

#include "hutch/error.h"
#include "sandbox/home_impl.h"
#include "sandbox/store/run_folder.h"
#include "sandbox/store/store.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

using History = ServiceClock::History;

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

void recover_catalog(FleetParts& parts, Catalog& catalog, const std::vector<std::string>& ids,
                     const auto& attempt) {
  std::set<std::string> without_row = made_by(parts, ids);
  for (const CatalogEntry& entry : catalog.list(Tenant::administrator())) {
    if (without_row.erase(entry.id) == 0) {
      attempt(entry.id, [&parts, &catalog, entry] {
        parts.ledger.record_storage(entry.id, entry.tenant, 0, parts.clock.instant());
        catalog.erase(entry.id);
      });
    }
  }
  for (const std::string& id : without_row) {
    attempt(id, [&parts, &catalog, id] {
      catalog.insert({.id = id,
                      .tenant = Tenant::administrator(),
                      .name = recovered_name(id),
                      .created = parts.host_clock.date()});
      parts.log(LogLevel::kWarning, "recovered", {{"id", id}});
    });
  }
}

std::shared_ptr<ManagedSandbox> register_recovered(FleetParts& parts, const SandboxRecord& record,
                                                   std::shared_ptr<Sandbox> sandbox) {
  VolumeLocks::Claim volumes = parts.volumes.claim_mounted(sandbox->volumes());
  if (sandbox->status().state == SandboxState::kRunning) {
    parts.log(LogLevel::kInfo, "adopted", {{"sandbox", record.id}});
  }
  return ManagedSandbox::add_to_fleet(parts, record, std::move(sandbox), std::move(volumes));
}

void erase_row(FleetParts& parts, const SandboxRecord& record) {
  parts.ledger.record_storage(record.id, record.tenant, 0, parts.clock.instant());
  parts.records.erase(record.id);
}

void reopen(FleetParts& parts, const SandboxRecord& record) {
  std::shared_ptr<Sandbox> sandbox = open_if_made(parts.home, record.id);
  if (!sandbox) {
    erase_row(parts, record);
    return;
  }
  const std::shared_ptr<ManagedSandbox> managed =
      register_recovered(parts, record, std::move(sandbox));
  // The lease's last renewal may never have reached the disk, so give it a whole term.
  if (record.lease && parts.clock.history() == History::kUnclean) {
    managed->extend_lease(std::nullopt);
  }
}

// An interrupted stop can leave such a folder.
bool holds_nothing(const FleetParts& parts, const std::string& id) {
  const RunFolder folder(parts.home->impl().store().path_of(Store::Kind::kSandbox, id));
  return !folder.read_manifest_text() &&
         std::ranges::all_of(folder.scratch_files(), RunFolder::is_start_marker);
}

void recover_sandbox_without_row(FleetParts& parts, const std::string& id) {
  std::shared_ptr<Sandbox> sandbox = open_if_made(parts.home, id);
  if (!sandbox) {
    return;
  }
  if (parts.spares.was_never_taken(id) || holds_nothing(parts, id)) {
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
  register_recovered(parts, record, std::move(sandbox));
  parts.log(LogLevel::kWarning, "recovered", {{"id", id}});
}

void recover_sandboxes(FleetParts& parts, const auto& attempt) {
  std::set<std::string> without_row = made_by(parts, parts.home->sandbox_ids());
  for (const SandboxRecord& record : parts.records.load()) {
    if (without_row.erase(record.id) > 0) {
      attempt(record.id, [&parts, record] { reopen(parts, record); });
      continue;
    }
    attempt(record.id, [&parts, record] { erase_row(parts, record); });
  }
  for (const std::string& id : without_row) {
    attempt(id, [&parts, id] { recover_sandbox_without_row(parts, id); });
  }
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

UnfinishedRecovery recover(FleetParts& parts) {
  if (parts.clock.history() == History::kStale) {
    parts.records.keep_all_until_stopped();
    parts.log(LogLevel::kWarning, "database_is_stale",
              {{"file", parts.identity.file(".db")},
               {"effect", "every sandbox has lost its lease, and is kept until it is stopped"}});
  }
  parts.revocations.enforce(parts.database, parts.home->sandbox_ids());

  UnfinishedRecovery unfinished;
  // One sandbox, snapshot or volume that cannot be opened must not keep the service from starting.
  const auto attempt = [&](const std::string& id, std::function<void()> step) {
    try {
      step();
    } catch (const std::exception& error) {
      parts.log(LogLevel::kError, "recovery_failed", {{"id", id}, {"reason", error.what()}});
      unfinished.emplace(id, std::move(step));
    }
  };
  recover_catalog(parts, parts.volumes.catalog(), parts.home->volume_ids(), attempt);
  recover_catalog(parts, parts.snapshots.catalog(), parts.home->snapshot_ids(), attempt);
  recover_sandboxes(parts, attempt);
  parts.spares.remove_orphaned_markers();
  return unfinished;
}

}  // namespace hutch
