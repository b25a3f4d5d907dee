#include "cli/vm_resume.h"

#include <algorithm>

#include "api/rest/network_json.h"
#include "api/rest/sandbox_json.h"
#include "base/fail.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "sandbox/home_impl.h"
#include "sandbox/shape.h"
#include "sandbox/store/run_folder.h"
#include "sandbox/store/store.h"
#include "service/fleet/snapshots.h"

namespace hutch::cli {

namespace {

std::shared_ptr<ManagedSandbox> find_saved(const Fleet& fleet, const std::string& name) {
  try {
    return fleet.find(Tenant::administrator(), name);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kSandboxNotFound) {
      throw;
    }
    return nullptr;
  }
}

bool is_mounted(const MountRequest& asked, const std::vector<MountInfo>& mounts) {
  return std::ranges::any_of(mounts, [&](const MountInfo& mount) {
    return (asked.volume == mount.volume_id || asked.volume == mount.volume_name) &&
           asked.path == mount.path && asked.read_only == mount.read_only;
  });
}

void require_same_machine(const Home& home, const SandboxInfo& saved,
                          const CreateRequest& request) {
  const auto refuse = [&](const std::string& what) {
    throw UsageError(fmt::format(
        "sandbox {} was saved with {}, which cannot change: leave that setting out, or choose "
        "another name",
        saved.record.id, what));
  };
  const Path folder = home.impl().store().path_of(Store::Kind::kSandbox, saved.record.id);
  const Manifest manifest = RunFolder(folder).read_manifest();
  const Shape& shape = manifest.shape;
  if (checked_shape(request.shape.over(shape)) != checked_shape(shape)) {
    refuse(fmt::format("cpus {}, memory {}, disk {} and image {}", shape.cpus,
                       format_size(shape.memory), format_size(shape.disk), shape.image));
  }
  for (const auto& [name, value] : request.environment) {
    if (!manifest.environment.contains(name) || manifest.environment.at(name) != value) {
      refuse("another value, or none, for the variable " + quote(name));
    }
  }
  if ((!request.user.empty() && request.user != manifest.user) ||
      (request.entrypoint && !manifest.runs_entrypoint)) {
    refuse("another user or entrypoint");
  }
  for (const MountRequest& mount : request.volumes) {
    if (!is_mounted(mount, saved.volumes)) {
      refuse("another mount, or none, of the volume " + quote(mount.volume));
    }
  }
  const bool is_unplugged_as_its_snapshot =
      request.snapshot && !request.replaces_snapshot_network && !manifest.network;
  if (request.network.has_value() != manifest.network.has_value() &&
      !is_unplugged_as_its_snapshot) {
    throw UsageError(fmt::format(
        "sandbox {} was saved with {} gateway, which holds for life: launch it {} --unplugged or "
        "--tap, or choose another name",
        saved.record.id, manifest.network ? "a" : "no", manifest.network ? "without" : "with"));
  }
}

void apply_settings(ManagedSandbox& managed, const api::Input& settings,
                    const CreateRequest& request) {
  UpdateRequest changes = api::read_update_request(settings);
  // Always replace the lease: the last launch's lease belonged to a client that is gone.
  changes.lease.emplace(request.lease);
  managed.update(changes);

  Sandbox& sandbox = managed.sandbox();
  if (request.network && settings.has("network")) {
    sandbox.change_network([&](network::Settings& network) {
      // Discard the saved network settings only if this launch gives a mode. One that only adds a
      // secret or a limit must not reset the saved policy to public.
      if (request.replaces_snapshot_network || request.network->mode != network::Mode::kPublic) {
        network = {};
      }
      api::read_network(settings.object("network", api::network_fields()).value(), network);
      network.secret_scope = managed.tenant().name;
    });
  }
}

void wake(ManagedSandbox& managed, const CreateRequest& request, const Log& log) {
  Sandbox& sandbox = managed.sandbox();
  const bool was_saved = sandbox.status().state == SandboxState::kPaused;
  sandbox.wake(request.cold_boot ? WakeMode::kCold : WakeMode::kResume);
  if (request.cold_boot) {
    log(LogLevel::kInfo, "booted_from_disk", {{"sandbox", managed.id()}});
  } else if (was_saved) {
    log(LogLevel::kInfo, "resumed", {{"sandbox", managed.id()}});
  } else {
    log(LogLevel::kWarning, "resumed_after_crash",
        {{"sandbox", managed.id()}, {"lost", "its processes, and what it had not synced"}});
  }
}

}  // namespace

std::shared_ptr<ManagedSandbox> resume_or_create(Fleet& fleet, const api::Input& settings,
                                                 const CreateRequest& request, bool at_last_save,
                                                 const Log& log) {
  std::shared_ptr<ManagedSandbox> managed = find_saved(fleet, request.name.value());
  if (!managed) {
    return fleet.create(Tenant::administrator(), request);
  }
  require_same_machine(fleet.home(), managed->info(), request);
  apply_settings(*managed, settings, request);
  if (!at_last_save) {
    wake(*managed, request, log);
    return managed;
  }
  const std::optional<std::string> kept = fleet.snapshots().wake_at_last_save(*managed);
  log(LogLevel::kInfo, "resumed",
      {{"sandbox", managed->id()}, {"kept_snapshot", kept.value_or("")}});
  return managed;
}

}  // namespace hutch::cli
