#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hutch/network.h"
#include "hutch/shape.h"

// The plain values that go into a Sandbox and come out of one.

namespace hutch {

inline constexpr size_t kMaxVolumes = 8;
inline constexpr uint32_t kMaxForks = 100;

struct VolumeMount {
  // From Home::create_volume().
  std::string volume_id;
  // An absolute path in the guest.
  std::string path;
  bool read_only = false;

  bool operator==(const VolumeMount&) const = default;
};

struct SandboxOptions {
  Shape shape;
  // Starts from this snapshot, and has its shape. A part of `shape` that is neither the default nor
  // the snapshot's is refused.
  std::optional<std::string> snapshot_id;
  std::vector<VolumeMount> volumes;
  // Given to every command.
  std::map<std::string, std::string> environment;
  // Boots Linux instead of restoring a template. It is slower, and there to be measured.
  bool cold_boot = false;
  // With none, the sandbox is unplugged for life, and needs nothing of the host's networking.
  std::optional<network::Settings> network = network::Settings();
  // A sandbox from a snapshot has the snapshot's network, without its secrets and with what
  // `network` adds, unless that has another mode or allows something. This makes it public even so.
  bool replaces_snapshot_network = false;

  bool operator==(const SandboxOptions&) const = default;
};

enum class SandboxState {
  kRunning,
  kPaused,
  // Its monitor or guest ended unasked. Calls fail until it is woken.
  kCrashed,
  kStopped,
};

// For example "running".
std::string_view state_name(SandboxState state);

// What a sandbox used between one start or wake and the next pause or end, as the host saw it.
struct RunUsage {
  // Stays the same when a restarted owner adopts the run.
  std::string run_id;
  std::chrono::system_clock::time_point started;
  std::chrono::nanoseconds duration{};
  std::chrono::nanoseconds cpu_time{};
  // In this run and those before it, since the Sandbox object was made.
  network::Traffic traffic_so_far;
};

struct SandboxStatus {
  SandboxState state = SandboxState::kRunning;
  // Why it crashed, or what a running one is waiting for.
  std::string reason;
  // See Sandbox::tend().
  bool needs_tending = false;
  // The present run, or else the last one that this Sandbox object saw.
  std::optional<RunUsage> run;
  // In its own layers and its disk's scratch file, apart from its image and template.
  uint64_t stored_bytes = 0;
  // What the last pause, fork or snapshot wrote.
  uint64_t last_snapshot_bytes = 0;
  // In a cluster, the node that it runs on.
  std::string node;
  // What it last lost by a crash or a reboot, or when a node went down under it.
  std::string loss;
};

// The counts start when the Sandbox object is made.
struct NetworkStatus {
  network::Settings settings;
  network::Traffic traffic;
  // The latest last.
  std::vector<network::Denial> denials;
};

// The phases of a start or a wake, one after the other.
struct StartTimes {
  // Starting the monitor's process, and opening its files and its network link.
  std::chrono::nanoseconds launch{};
  // From there until the vCPUs run.
  std::chrono::nanoseconds restore{};
  // From there until the agent has set the guest's date, name and seed.
  std::chrono::nanoseconds prepare{};
};

// What a running sandbox costs the host. It is all zeros for any other.
struct SandboxFootprint {
  int monitor_pid = 0;
  // Private pages of the monitor and its guest, and their page tables.
  uint64_t private_memory = 0;
  uint64_t page_faults = 0;
  // Zeros too for one that was adopted.
  StartTimes start;
};

// These are called during a change of state, and must not call back into the sandbox.
struct SandboxHooks {
  // Before a paused or crashed sandbox runs again, for any reason. Throwing refuses that.
  std::function<void()> before_wake;
  // Before a call waits for something else to wake the sandbox. Throwing fails that call.
  std::function<void()> before_waiting;
  // With the final figures of each run.
  std::function<void(const RunUsage&)> after_run;
};

enum class PauseMode {
  // The guest first writes out what it has cached, so that its disk is whole without its memory.
  kSynced,
  // It is frozen at once, unless it has a volume to write out. For a host that is short of memory.
  kUrgent,
};

enum class WakeMode {
  // With its memory and processes. A sandbox that has crashed has none, and boots as with kCold.
  kResume,
  // Boots its disk afresh: the files that it synced are there, and the processes are gone.
  kCold,
};

}  // namespace hutch
