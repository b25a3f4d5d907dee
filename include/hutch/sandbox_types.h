#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "hutch/network.h"
#include "hutch/shape.h"

// The plain values that go into a Sandbox and come out of one.

namespace hutch {

struct Command;

inline constexpr size_t kMaxVolumes = 8;
inline constexpr uint32_t kMaxForks = 100;

// Names and labels are any UTF-8 without NUL. A label's key is as long as a name, and has no '='.
using Labels = std::map<std::string, std::string>;
inline constexpr size_t kMaxNameSize = 128;
inline constexpr size_t kMaxLabels = 64;
inline constexpr size_t kMaxLabelValueSize = 1024;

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
  // Starts from this snapshot, with the snapshot's shape. Each field of `shape` must then be either
  // its default or the snapshot's value.
  std::optional<std::string> snapshot_id;
  std::vector<VolumeMount> volumes;
  // Given to every command.
  std::map<std::string, std::string> environment;
  // Boots Linux instead of restoring a template, or a snapshot's memory. That is slower.
  bool cold_boot = false;
  // With std::nullopt the sandbox is unplugged: it can never have a network, and needs nothing of
  // the host's networking.
  std::optional<network::Settings> network = network::Settings();
  // A sandbox made from a snapshot takes the snapshot's network settings, without the secrets, and
  // adds what `network` sets. `network` replaces those settings instead if its mode is not kPublic,
  // if it has an allow rule, or if this flag is set.
  bool replaces_snapshot_network = false;
  // What Sandbox::open() can find it by, or empty. A home has one sandbox of each name.
  std::string name = {};
  Labels labels = {};
  // An ephemeral sandbox is stopped when you let go of it. If your process is killed, the next
  // program that opens the home deletes it.
  bool ephemeral = false;
  // The user of each command and file call that names none, as in Command::user. Empty for the
  // image's.
  std::string user = {};
  // Starts an OCI image's Entrypoint and Cmd as the process kEntrypointId, now and at every boot.
  bool entrypoint = false;
  // Whose images `shape.image` is among. The service uses the tenant's name, or none for the
  // administrator. See also HomeOptions::shares_pages.
  std::string image_scope = {};
  // With `snapshot_id` and `cold_boot`: takes the vCPUs and memory from `shape`.
  bool resizes_snapshot = false;

  bool operator==(const SandboxOptions&) const = default;
};

// The copies of a fork have no name.
struct ForkOptions {
  // Added to the parent's labels, in place of those with the same key.
  Labels labels = {};
  // The copies of an ephemeral sandbox are ephemeral in any case.
  bool ephemeral = false;
};

enum class SandboxState {
  kRunning,
  kPaused,
  // The monitor or the guest ended unexpectedly. Calls into the guest fail until wake().
  kCrashed,
  kStopped,
};

// For example "running".
std::string_view state_name(SandboxState state);

// What a home's files say of a sandbox. One whose manifest is damaged is crashed, and has only its
// id.
struct SandboxSummary {
  std::string id;
  std::string name;
  Labels labels;
  SandboxState state = SandboxState::kCrashed;
  Shape shape;
};

// What a sandbox used in one run, as the host measured it. A run lasts from a start or a wake to
// the next pause, crash or stop.
struct RunUsage {
  // Stays the same when a restarted supervisor adopts the monitor.
  std::string run_id;
  std::chrono::system_clock::time_point started;
  std::chrono::nanoseconds duration{};
  std::chrono::nanoseconds cpu_time{};
  // The total of this run and the earlier runs since the Sandbox object was made.
  network::Traffic traffic_so_far;
};

struct SandboxStatus {
  SandboxState state = SandboxState::kRunning;
  // Why the sandbox crashed, or what a running sandbox is waiting for.
  std::string reason;
  // See Sandbox::tend().
  bool needs_tending = false;
  // The present run, or else the last one that this Sandbox object saw.
  std::optional<RunUsage> run;
  // The size of its own layers and of its disk's scratch file, without its image and template.
  uint64_t stored_bytes = 0;
  // What the last pause, fork or snapshot wrote.
  uint64_t last_snapshot_bytes = 0;
  // In a cluster, the node that it runs on.
  std::string node;
  // What the sandbox last lost through a crash, a reboot or the failure of its cluster node.
  std::string loss;
};

// The counts start when the Sandbox object is made.
struct NetworkStatus {
  network::Settings settings;
  network::Traffic traffic;
  // Oldest first.
  std::vector<network::Denial> denials;
};

// How long each phase of a start or a wake took. The phases follow one another.
struct StartTimes {
  // Starting the monitor's process, and opening its files and its network link.
  std::chrono::nanoseconds launch{};
  // From there until the vCPUs run.
  std::chrono::nanoseconds restore{};
  // From there until the agent has set the guest's date, name and seed.
  std::chrono::nanoseconds prepare{};
};

// What a running sandbox costs the host. In any other state it is all zeros.
struct SandboxFootprint {
  int monitor_pid = 0;
  // Private pages of the monitor and its guest, and their page tables.
  uint64_t private_memory = 0;
  uint64_t page_faults = 0;
  // All zeros if the monitor was adopted by Sandbox::open().
  StartTimes start;
};

inline constexpr std::chrono::milliseconds kCpuSampleTime{200};

// What a guest says that it uses. Sizes are in bytes.
struct GuestStats {
  // Of all its vCPUs together, over kCpuSampleTime.
  double cpu_percent = 0;
  // Without the page cache that it could drop.
  uint64_t memory_used = 0;
  uint64_t memory_cached = 0;
  uint64_t memory_total = 0;
  uint64_t disk_used = 0;
  uint64_t disk_total = 0;
};

// Hooks are called in the middle of a change of state, so they must not call back into the sandbox.
struct SandboxHooks {
  // Called before a paused or crashed sandbox runs again, for any reason. Throw to refuse the wake.
  // It gets the stop token of the call that wakes. What it returns is kept until the wake has
  // ended, well or not, and is then destroyed as a part of that change of state.
  std::function<std::shared_ptr<void>(const std::stop_token&)> before_wake;
  // Called before a call that follows output waits for a paused sandbox to be woken. Throw to fail
  // that call.
  std::function<void()> before_waiting;
  // Called with the final figures of each run.
  std::function<void(const RunUsage&)> after_run;

  // The rest tell of what is done in the guest. They must be quick, and must not throw.

  // Called on the caller's thread, as a command is sent to the guest.
  std::function<void(const Command&)> on_command = {};
  // Called on the caller's thread after a call has changed a file. `action` is such as "write".
  std::function<void(std::string_view action, const std::string& path)> on_file_change = {};
  // Called for each new denial, and at most once a minute for one that repeats.
  std::function<void(const network::Denial&)> on_denial = {};
};

enum class PauseMode {
  // The guest first syncs its page cache, so that its disk is complete even without its memory.
  kSynced,
  // The guest is frozen at once, unless it has a writable volume to sync. For a host that is short
  // of memory.
  kUrgent,
};

enum class WakeMode {
  // Restores the memory and processes. A crashed sandbox has lost those, and boots as with kCold.
  kResume,
  // Boots the disk afresh: the files that the guest had synced are there, and its processes are
  // gone.
  kCold,
};

}  // namespace hutch
