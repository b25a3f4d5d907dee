#include "cli/vm_resume.h"

#include <algorithm>

#include "api/network_json.h"
#include "api/sandbox_json.h"
#include "base/fail.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "sandbox/fleet/snapshots.h"
#include "sandbox/store/run_folder.h"
#include "sandbox/store/store.h"

namespace hutch::cli {

namespace {

std::shared_ptr<Member> find_saved(const Fleet& fleet, const std::string& name) {
  try {
    return fleet.find(Owner::administrator(), name);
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
  const Path folder = home.store().path_of(Store::Kind::kSandbox, saved.record.id);
  const Manifest manifest = RunFolder(folder).read_manifest();
  const Shape& shape = manifest.shape;
  if (checked_shape(request.shape.over(shape)) != shape) {
    refuse(fmt::format("cpus {}, memory {}, disk {} and image {}", shape.cpus,
                       format_size(shape.memory), format_size(shape.disk), shape.image));
  }
  for (const auto& [name, value] : request.environment) {
    if (!manifest.environment.contains(name) || manifest.environment.at(name) != value) {
      refuse("another value, or none, for the variable " + quote(name));
    }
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

void apply_settings(Member& member, const api::Input& settings, const CreateRequest& request) {
  UpdateRequest changes = api::read_update_request(settings);
  // The client that held the last launch's lease has nothing to do with this one.
  changes.lease.emplace(request.lease);
  member.update(changes);

  Sandbox& sandbox = member.sandbox();
  if (request.network && settings.has("network")) {
    sandbox.change_network([&](network::Settings& network) {
      // A launch that only adds a secret or a limit must not open the saved policy.
      if (request.replaces_snapshot_network || request.network->mode != network::Mode::kPublic) {
        network = {};
      }
      api::read_network(settings.object("network", api::network_fields()).value(), network);
      network.secret_scope = member.owner().name;
    });
  }
}

void wake(Member& member, const CreateRequest& request, const Log& log) {
  Sandbox& sandbox = member.sandbox();
  const bool was_saved = sandbox.status().state == SandboxState::kPaused;
  sandbox.wake(request.cold_boot ? WakeMode::kCold : WakeMode::kResume);
  if (request.cold_boot) {
    log(LogLevel::kInfo, "booted_from_disk", {{"sandbox", member.id()}});
  } else if (was_saved) {
    log(LogLevel::kInfo, "resumed", {{"sandbox", member.id()}});
  } else {
    log(LogLevel::kWarning, "resumed_after_crash",
        {{"sandbox", member.id()}, {"lost", "its processes, and what it had not synced"}});
  }
}

}  // namespace

std::shared_ptr<Member> resume_or_create(Fleet& fleet, const api::Input& settings,
                                         const CreateRequest& request, bool at_last_save,
                                         const Log& log) {
  std::shared_ptr<Member> member = find_saved(fleet, request.name.value());
  if (!member) {
    return fleet.create(Owner::administrator(), request);
  }
  require_same_machine(fleet.home(), member->info(), request);
  apply_settings(*member, settings, request);
  if (!at_last_save) {
    wake(*member, request, log);
    return member;
  }
  const std::optional<std::string> kept = fleet.snapshots().wake_at_last_save(*member);
  log(LogLevel::kInfo, "resumed",
      {{"sandbox", member->id()}, {"kept_snapshot", kept.value_or("")}});
  return member;
}

}  // namespace hutch::cli
