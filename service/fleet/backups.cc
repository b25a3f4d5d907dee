#include "service/fleet/backups.h"

#include <array>
#include <vector>

#include "base/child.h"
#include "base/fail.h"
#include "base/io.h"
#include "sandbox/home_impl.h"
#include "sandbox/store/backup.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

// For a sandbox or a volume that is caught between two states.
constexpr int kAttempts = 20;
constexpr auto kAttemptInterval = std::chrono::milliseconds(250);

// Without fleet.stamp, the restored service takes its database for stale, and so lets no lease or
// retention from before the backup delete anything.
constexpr std::array kSmallFiles{"network",  "ssh",    "fleet.revoked", "preview.port",
                                 "e2b.port", "e2b.on", "e2b.key",       "console.port"};

std::vector<std::string> select_ids(Database& database, std::string_view sql) {
  std::vector<std::string> ids;
  database.query(sql, {}, [&](Row& row) { ids.push_back(row.text()); });
  return ids;
}

// The POSIX format keeps times to the nanosecond, by which a guest knows its volumes again.
void stream_as_tar(const Backup& backup, const std::function<void(std::string_view)>& sink) {
  const Fd nothing = open_file("/dev/null", O_RDONLY);
  const Fd errors = make_memory_file("");
  Pipe archive = make_pipe();
  std::vector<std::string> arguments{"tar",      "--create",      "--file=-",  "--format=posix",
                                     "--sparse", "--dereference", "--owner=0", "--group=0"};
  for (const Path& entry : list_folder(backup.folder())) {
    if (entry.filename() != "fleet.db") {
      arguments.push_back(entry.filename());
    }
  }
  // A restore takes it as proof that the backup was not cut short.
  arguments.emplace_back("fleet.db");
  Child tar({.arguments = arguments,
             .fds = {nothing.get(), archive.writer.get(), errors.get()},
             .directory = backup.folder(),
             .environment = {"TAR_OPTIONS="}});
  archive.writer = {};
  // tar goes on after a file that it cannot read, and the rest would make the backup look whole.
  const auto has_failed = [&] { return file_size(errors.get()) > 0; };
  read_in_chunks(archive.reader.get(), [&](Bytes chunk) {
    if (!has_failed()) {
      sink(to_string_view(chunk));
    }
  });
  if (tar.wait() != 0 || has_failed()) {
    fail(ErrorCode::kInternal, "a backup needs GNU tar, and tar failed: {}",
         last_lines(errors.get()));
  }
}

}  // namespace

Backups::Backups(FleetParts& parts) : parts_(parts) {
  if (parts.kind == FleetKind::kService) {
    Backup::discard(parts.home->impl().store());
  }
}

void Backups::take(const std::function<void(std::string_view)>& sink, const std::stop_token& stop) {
  if (parts_.kind != FleetKind::kService) {
    fail(ErrorCode::kUnsupported, "only `hutch serve` takes backups");
  }
  if (parts_.home->impl().remote() != nullptr) {
    fail(ErrorCode::kUnsupported,
         "a cluster's layers are in its store: back up the bucket, and the home while the service "
         "is down");
  }
  const std::unique_lock alone(taking_, std::try_to_lock);
  if (!alone) {
    fail(ErrorCode::kConflict, "another backup is being taken: wait for it to end");
  }
  const std::shared_ptr<void> leaves_garbage(nullptr, [this](void*) { parts_.has_garbage = true; });
  Backup backup(parts_.home->impl().store(), stop);
  gather(backup);
  stream_as_tar(backup, sink);
  parts_.events.record(EventType::kCreated,
                       {.tenant = Tenant::administrator(), .details = {{"backup", "whole"}}});
}

void Backups::gather(Backup& backup) const {
  std::vector<std::string> sandboxes;
  std::vector<std::string> snapshots;
  std::vector<std::string> volumes;
  parts_.database.read_apart("backup", [&](Database& database) {
    sandboxes = select_ids(database, "SELECT id FROM sandboxes");
    snapshots = select_ids(database, "SELECT id FROM catalog WHERE kind = 'snapshot'");
    volumes = select_ids(database, "SELECT id FROM catalog WHERE kind = 'volume'");
    database.copy_to(backup.folder() / "fleet.db");
  });
  for (const std::string& id : sandboxes) {
    add_sandbox(backup, id);
  }
  for (const std::string& id : volumes) {
    add_volume(backup, id);
  }
  backup.remove_sandboxes_without_volumes();
  for (const std::string& id : snapshots) {
    backup.add_snapshot(id);
  }
  backup.add_images();
  for (const char* const name : kSmallFiles) {
    backup.add_copy(name);
  }
  parts_.events.database().read_apart(
      "backup", [&](Database& events) { events.copy_to(backup.folder() / "fleet.events"); });
}

void Backups::add_sandbox(Backup& backup, const std::string& id) const {
  const Store& store = parts_.home->impl().store();
  for (int attempt = 1; store.has(Store::Kind::kSandbox, id); ++attempt) {
    try {
      const auto managed = parts_.registry.find(Tenant::administrator(), id);
      if (!managed) {
        fail(ErrorCode::kBusy, "it is not open yet, and the service's log may say why");
      }
      managed->sandbox().back_up(backup);
      if (managed->sandbox().status().state == SandboxState::kRunning) {
        managed->note_new_layers();
      }
      return;
    } catch (const Error& error) {
      using enum ErrorCode;
      const ErrorCode code = error.code();
      const bool may_pass = code == kBusy || code == kSandboxCrashed || code == kSandboxStopped;
      if ((!may_pass || attempt == kAttempts) && store.has(Store::Kind::kSandbox, id)) {
        fail(code, "cannot back up sandbox {}: {}", id, error.what());
      }
    }
    wait_ready(-1, 0, Clock::now() + kAttemptInterval, backup.stop());
  }
}

void Backups::add_volume(Backup& backup, const std::string& id) const {
  for (int attempt = 1; !backup.has_volume(id) && !backup.add_volume(id); ++attempt) {
    if (attempt == kAttempts) {
      fail(ErrorCode::kVolumeInUse, "cannot back up volume {}: another program is writing to it",
           id);
    }
    // Its writer is newer than the copy of the database, and only has to hold still.
    for (const VolumeHolder& holder : parts_.volumes.holders(id)) {
      if (!holder.read_only && !holder.sandbox_id.empty()) {
        add_sandbox(backup, holder.sandbox_id);
        backup.remove_sandbox(holder.sandbox_id);
      }
    }
    wait_ready(-1, 0, Clock::now() + kAttemptInterval, backup.stop());
  }
}

}  // namespace hutch
