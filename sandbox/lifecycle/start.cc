#include "sandbox/lifecycle/start.h"

#include <csignal>

#include "base/fail.h"
#include "network/gateway.h"
#include "sandbox/given_tap.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/boot.h"
#include "sandbox/lifecycle/guest_clock.h"
#include "sandbox/lifecycle/guest_layers.h"
#include "sandbox/lifecycle/volumes.h"
#include "sandbox/monitor/launcher.h"
#include "sandbox/prerequisites.h"
#include "vmm/x86/layout.h"

namespace hutch {
namespace {

// These timeouts allow for an emulated guest on a busy host. A guest that fails usually ends its
// monitor at once, so they are seldom waited out.
constexpr auto kAgentTimeout = std::chrono::minutes(2);
constexpr auto kBootTimeoutPerGiB = std::chrono::seconds(15);
// The guest may have to grow its file system.
constexpr auto kDiskTimeoutPerGiB = std::chrono::seconds(1);

// A working set only makes a start quicker, so the guest's own is passed over if it is damaged.
Fd open_working_set(Store& store, const SavedMachine& machine, const std::stop_token& stop) {
  if (machine.own_working_set) {
    try {
      return store.open(*machine.own_working_set, stop);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kSnapshotDamaged) {
        throw;
      }
    }
  }
  return machine.working_set ? store.open(*machine.working_set, stop) : Fd();
}

vmm::MachineSpec describe_machine(Home& home, const Manifest& manifest, Fd scratch,
                                  const std::stop_token& stop) {
  Store& store = home.impl().store();
  const GuestLayers layers(home, manifest, stop);
  vmm::MachineSpec spec{.vcpu_count = manifest.shape.cpus, .memory_size = manifest.shape.memory};
  if (manifest.machine) {
    spec.restore = {
        .state = store.verify(manifest.machine->state, stop),
        .memory_layers = layers.memory(),
        .working_set = open_working_set(store, *manifest.machine, stop),
    };
    spec.working_set_use.is_inherited =
        !manifest.machine->is_template() && !manifest.machine->own_working_set;
  } else {
    spec.boot = describe_boot(home.options().assets);
    spec.boot->cpu_level = home.options().cpu_level;
  }
  for (Fd& layer : layers.image()) {
    spec.file_disks.push_back(
        {.slot = vmm::kImageSlot, .file = std::move(layer), .read_only = true});
  }
  spec.disk_limit = {.bytes_per_second = home.options().disk_bytes_per_second,
                     .operations_per_second = home.options().disk_operations_per_second};
  spec.root_disk = {
      .size = manifest.shape.disk,
      .layers = layers.disk(),
      .scratch = std::move(scratch),
  };
  return spec;
}

uint64_t size_of_disks_in_memory(const Store& store, const Manifest& manifest) {
  if (!is_in_memory(store.root())) {
    return 0;
  }
  uint64_t size = manifest.shape.disk;
  for (const AttachedVolume& volume : manifest.volumes) {
    const Path path = store.existing_path_of(Store::Kind::kVolume, volume.mount.volume_id);
    size += file_size(open_file(path, O_PATH).get());
  }
  return size;
}

// A monitor that ends at its start has most often been denied something by the host.
vmm::Started start_monitor(const Home& home, Monitor& monitor, uint64_t generation,
                           vmm::MachineSpec spec, const vmm::Unsynced& unsynced) {
  try {
    return monitor.start(generation, std::move(spec), unsynced);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kSandboxCrashed) {
      require_prerequisites(home.options());
    }
    throw;
  }
}

// A booting guest refuses streams until its agent listens.
GuestControl prepare_guest(const Monitor& monitor, const GuestSetup& setup, Deadline deadline,
                           const std::stop_token& stop) {
  constexpr auto kRetryInterval = std::chrono::milliseconds(5);
  while (true) {
    try {
      throw_if_cancelled(stop);
      GuestControl guest(monitor.connect_to_agent(), stop);
      guest.prepare(setup, deadline);
      return guest;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDisconnected) {
        throw;
      }
    }
    if (monitor.process().has_ended(Clock::now() + kRetryInterval)) {
      fail(ErrorCode::kBootFailed, "the guest did not start: {}", monitor.process().end_reason());
    }
    if (Clock::now() > deadline) {
      fail(ErrorCode::kBootFailed, "the guest's agent did not start in time");
    }
  }
}

// A failure is only logged: a guest with a drifting clock is better than a guest that cannot wake.
void correct_drift(const Home& home, const RunFolder& folder, const Monitor& monitor) {
  try {
    use_kvm_clock(monitor, agent_deadline());
  } catch (const Error& error) {
    home.options().log(LogLevel::kWarning, "clock_drifts",
                       {{"sandbox", folder.path().filename()}, {"error", error.what()}});
  }
}

}  // namespace

GuestSetup describe_guest(const RunFolder& folder, const Manifest& manifest,
                          const network::Gateway* gateway) {
  GuestSetup setup{
      .host_name = folder.path().filename(),
      .disk_size = manifest.shape.disk,
      .unplugged = gateway == nullptr,
      .user = manifest.user,
      .runs_entrypoint = manifest.runs_entrypoint,
  };
  for (const auto& [name, value] : manifest.environment) {
    setup.environment.push_back(fmt::format("{}={}", name, value));
  }
  if (gateway != nullptr) {
    std::ranges::move(gateway->guest_environment(), std::back_inserter(setup.environment));
    setup.trusted_roots = gateway->guest_roots();
  }
  return setup;
}

Deadline agent_deadline() {
  return Clock::now() + kAgentTimeout;
}

StartedMachine start_machine(Home& home, const RunFolder& folder, const Manifest& manifest,
                             Scratch scratch, const StartOptions& options) {
  const auto& [lifetime, gateway, tap, recording, stop, abort] = options;
  const Clock::time_point began = Clock::now();
  // The monitor confines itself while its files are opened.
  std::unique_ptr<Monitor> monitor = home.impl().launcher().launch(
      folder, manifest.shape, lifetime, size_of_disks_in_memory(home.impl().store(), manifest));
  try {
    const std::stop_callback on_abort(
        abort, [process = &monitor->process()] { process->signal(SIGKILL); });
    vmm::MachineSpec spec = describe_machine(home, manifest, std::move(scratch.file), stop);
    spec.working_set_use.recording = recording;
    GuestSetup setup = describe_guest(folder, manifest, gateway);
    if (gateway != nullptr) {
      spec.tap = gateway->connect();
    } else if (tap != nullptr) {
      spec.tap = duplicate(tap->device.get());
      setup.shared_link = tap->link;
    }
    VolumePlan volumes(home, manifest, stop);
    volumes.add_remembered_disks(spec);
    setup.volume_sizes = volumes.sizes_of_kept();
    const Clock::time_point launched = Clock::now();
    const vmm::Started started =
        start_monitor(home, *monitor, manifest.generation, std::move(spec), scratch.unsynced);
    const Clock::time_point restored = Clock::now();

    const auto boot_time = manifest.machine ? 0 : manifest.shape.memory / kGiB + 1;
    uint64_t may_grow = manifest.shape.disk;
    for (const VolumeSize& volume : setup.volume_sizes) {
      may_grow += volume.bytes;
    }
    const Deadline deadline =
        agent_deadline() + boot_time * kBootTimeoutPerGiB + may_grow / kGiB * kDiskTimeoutPerGiB;
    setup.drops_old_calls = !manifest.saved_by_itself;
    // A restored guest must drop its old connections, unless it is a template, which had none.
    setup.new_link = manifest.machine && !manifest.machine->is_template();
    // A restored guest may write to its volumes at once, after which its save no longer fits them.
    const bool has_mounts = manifest.machine && !manifest.machine->volumes.empty();
    GuestControl guest =
        prepare_guest(*monitor, setup, deadline, has_mounts ? std::stop_token() : stop);
    if (started.tsc_drifts) {
      correct_drift(home, folder, *monitor);
    }
    volumes.mount_the_rest(*monitor, guest);
    return {.monitor = std::move(monitor),
            .agent_version = guest.version(),
            .agent_stream = std::move(guest).release(),
            .times = {launched - began, restored - launched, Clock::now() - restored},
            .volume_locks = volumes.take_locks()};
  } catch (const Error& error) {
    monitor->process().kill();
    const bool saved_state_is_bad = error.code() == ErrorCode::kMalformedData && manifest.machine;
    fail(saved_state_is_bad ? ErrorCode::kSnapshotDamaged : error.code(), "{}", error.what());
  } catch (...) {
    monitor->process().kill();
    throw;
  }
}

}  // namespace hutch
