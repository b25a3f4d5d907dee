#include "sandbox/fleet/recovery.h"

#include <set>

#include "sandbox/fleet/checks.h"
#include "sandbox/fleet/member.h"
#include "sandbox/fleet/parts.h"

namespace hutch {
namespace {

using std::chrono::system_clock;

std::set<std::string> made_by(const FleetParts& parts, const std::vector<std::string>& ids) {
  std::set<std::string> own;
  for (const std::string& id : ids) {
    if (id.starts_with(parts.home->options().id_prefix)) {
      own.insert(id);
    }
  }
  return own;
}

std::string recovered_name(const std::string& id) {
  return "recovered-" + id;
}

// One sandbox that cannot be taken up must not keep the service from starting.
void attempt(FleetParts& parts, const std::string& id, const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    parts.log(LogLevel::kError, "recovery_failed", {{"id", id}, {"reason", error.what()}});
  }
}

void recover_catalog(FleetParts& parts, Catalog& catalog, const std::vector<std::string>& ids) {
  std::set<std::string> unlisted = made_by(parts, ids);
  for (const CatalogEntry& entry : catalog.list(Owner::administrator())) {
    if (unlisted.erase(entry.id) == 0) {
      attempt(parts, entry.id, [&] {
        parts.ledger.record_storage(entry.id, entry.owner, 0, system_clock::now());
        catalog.erase(entry.id);
      });
    }
  }
  for (const std::string& id : unlisted) {
    attempt(parts, id, [&] {
      catalog.insert({.id = id,
                      .owner = Owner::administrator(),
                      .name = recovered_name(id),
                      .created = system_clock::now()});
      parts.log(LogLevel::kWarning, "recovered", {{"id", id}});
    });
  }
}

void enrol(FleetParts& parts, const SandboxRecord& record, std::shared_ptr<Sandbox> sandbox) {
  VolumeLocks::Claim volumes = parts.volumes.claim_mounted(sandbox->volumes());
  if (sandbox->status().state == SandboxState::kRunning) {
    parts.log(LogLevel::kInfo, "adopted", {{"sandbox", record.id}});
  }
  Member::enrol(parts, record, std::move(sandbox), std::move(volumes));
}

void settle_unlisted_sandbox(FleetParts& parts, const std::string& id) {
  std::shared_ptr<Sandbox> sandbox = Sandbox::open(parts.home, id);
  if (sandbox->status().state != SandboxState::kPaused && !parts.database.is_new()) {
    sandbox->stop();
    parts.log(LogLevel::kWarning, "half_made_sandbox_stopped", {{"sandbox", id}});
    return;
  }
  const Time now = system_clock::now();
  SandboxRecord record{
      .id = id,
      .owner = Owner::administrator(),
      .name = recovered_name(id),
      .policy = {.keep = kMaxKeep},
      .created = now,
      .last_active = now,
  };
  parts.records.insert(record);
  enrol(parts, record, std::move(sandbox));
  parts.log(LogLevel::kWarning, "recovered", {{"id", id}});
}

void recover_sandboxes(FleetParts& parts) {
  std::set<std::string> unlisted = made_by(parts, parts.home->sandbox_ids());
  for (const SandboxRecord& record : parts.records.load()) {
    attempt(parts, record.id, [&] {
      if (unlisted.erase(record.id) > 0) {
        enrol(parts, record, Sandbox::open(parts.home, record.id));
      } else {
        parts.ledger.record_storage(record.id, record.owner, 0, system_clock::now());
        parts.records.erase(record.id);
      }
    });
  }
  for (const std::string& id : unlisted) {
    attempt(parts, id, [&] { settle_unlisted_sandbox(parts, id); });
  }
}

}  // namespace

void recover(FleetParts& parts) {
  recover_catalog(parts, parts.volumes.catalog(), parts.home->volume_ids());
  recover_catalog(parts, parts.snapshots.catalog(), parts.home->snapshot_ids());
  recover_sandboxes(parts);
}

}  // namespace hutch
