#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "hutch/fd.h"
#include "hutch/home.h"
#include "hutch/sandbox_types.h"

namespace hutch {

class AgentConnections;
class Backup;
class GuestFiles;
class GuestProcesses;
class Runner;
struct ForkParent;
struct Manifest;

// A Linux guest behind a confined monitor process. Every method blocks, is safe from many threads,
// and throws Error. Changes of state, and the calls that arrive during one, run in order of
// arrival. A call that is cancelled through its stop token throws kCancelled, and leaves the
// sandbox as it was. One that is too far along for that finishes.
//
// A sandbox stays in its Home until stop(). Letting go of this object, and of the readers and
// writers that came from it, pauses the sandbox: see MonitorLifetime and SandboxOptions::ephemeral
// for the exceptions. Among all processes, only one object at a time can have a sandbox open.
class Sandbox {
 public:
  // Returns once the guest is ready for a command.
  static std::shared_ptr<Sandbox> create(const std::shared_ptr<Home>& home,
                                         const SandboxOptions& options,
                                         const std::stop_token& stop = {});

  // Opens a sandbox by its id or else its name, running or not, without waking it. A sandbox whose
  // saved state is damaged opens as crashed. Throws kConflict while another object has it open, and
  // kSandboxNotFound if its create never finished.
  static std::shared_ptr<Sandbox> open(const std::shared_ptr<Home>& home,
                                       const std::string& id_or_name);

  ~Sandbox();

  // Letters and digits. The id is also the guest's host name.
  const std::string& id() const;
  // Empty if it has none.
  std::string name() const;
  Labels labels() const;
  // Replaces all the labels, durably. It does not wake the sandbox.
  void set_labels(const Labels& labels, const std::stop_token& stop = {});
  Shape shape() const;
  std::vector<VolumeMount> volumes() const;
  std::map<std::string, std::string> environment() const;

  // These two wait for no change of state, no monitor and no guest, and call no hook. They do not
  // reset the idle time.
  SandboxStatus status();
  SandboxFootprint footprint();

  // A call on either object wakes a paused sandbox.
  GuestProcesses& processes();
  GuestFiles& files();

  // Asks the guest, and so wakes it. It takes kCpuSampleTime.
  GuestStats stats(const std::stop_token& stop = {});

  // A TCP connection to a port in the guest, which works whatever the sandbox's network policy. A
  // pause breaks it.
  struct Connection {
    Fd socket;
    // The sandbox is not idle while this is held.
    std::shared_ptr<void> call;
  };
  // Wakes a paused sandbox. Throws kUnavailable if nothing listens on the port.
  Connection connect_to_port(uint16_t port, const std::stop_token& stop = {});

  // False if the sandbox is unplugged: see SandboxOptions::network.
  bool has_network() const;
  // network() and change_network() do not wake the sandbox, and throw kConflict if it is unplugged.
  NetworkStatus network();
  // The change is durable, and applies to open connections too. If it is refused, nothing has
  // changed.
  void change_network(const std::function<void(network::Settings&)>& edit,
                      const std::stop_token& stop = {});

  // Restarts the run's duration and the idle time, for a sandbox that was created ahead of need.
  void begin_use();

  // Does the work that status() reports by `needs_tending`: finishes the run of a guest that has
  // crashed, boots a guest that has rebooted, and sets the guest's date after the host's date has
  // stepped. Every call into the guest does this first, so only an unused sandbox needs it.
  void tend(const std::stop_token& stop = {});

  // Saves what has changed, makes it durable, and ends the monitor. If the save fails, the sandbox
  // keeps running.
  void pause(PauseMode mode = PauseMode::kSynced, const std::stop_token& stop = {});

  // Pauses the sandbox, and returns true, if for `idle_time` it has had no call in flight, no
  // traffic and almost no use of the CPU. Each call samples the CPU time, so call this about once a
  // second.
  bool pause_if_idle(std::chrono::milliseconds idle_time, const std::stop_token& stop = {});

  // Does nothing to a running sandbox.
  void wake(WakeMode mode = WakeMode::kResume, const std::stop_token& stop = {});

  // Returns a crashed sandbox to the memory and disk of its last pause, fork or snapshot. The disk
  // as it was at the crash becomes a snapshot, whose id is returned. A paused sandbox only wakes,
  // and nothing is returned.
  std::optional<std::string> wake_at_last_save(const std::stop_token& stop = {});

  // Makes running copies, all or none. This sandbox stays as it is, running or paused. The copies
  // keep its read-only volumes, and its writable volumes are unmounted in them.
  std::vector<std::shared_ptr<Sandbox>> fork(uint32_t count = 1, const ForkOptions& options = {},
                                             const std::stop_token& stop = {});

  // Saves the memory, processes and disk, without the volumes, and returns the snapshot's id.
  std::string snapshot(const std::stop_token& stop = {});

  // Replaces the memory and disk with those of a snapshot of the same shape, and leaves the sandbox
  // running. Its volumes keep their contents.
  void roll_back(const std::string& snapshot_id, const std::stop_token& stop = {});

  // Takes the vCPUs, memory and disk of `shape`. The disk cannot shrink. If only the disk changes,
  // a running or paused sandbox keeps its processes and its state. Otherwise the sandbox boots
  // afresh, with all its files.
  void resize(const Shape& shape, const std::stop_token& stop = {});

  // The last of what the guest has written to its serial console, over all its runs, as it came.
  // It does not wake the sandbox.
  std::string console_log(const std::stop_token& stop = {});

  // Merges the sandbox's layers if it has many. That can be slow, but other calls are served
  // meanwhile.
  void compact(const std::stop_token& stop = {});

  // Hashes all the sandbox's saved files. Throws kSnapshotDamaged, naming the file.
  void verify(const std::stop_token& stop = {});

  // Ends the sandbox and deletes its state.
  void stop();

  void set_hooks(SandboxHooks hooks);

  // For Hutch's service. Adds the present memory and disk, and the writable volumes as they are at
  // the same moment, and leaves the sandbox as it was.
  void back_up(Backup& backup);
  // For Hutch's service. An unplugged sandbox of version 0.1.0 does not know its tenant's
  // SandboxOptions::image_scope, and this tells it. It does nothing to any other.
  void take_image_scope(const std::string& scope);

 private:
  explicit Sandbox(std::shared_ptr<Runner> runner);
  static std::shared_ptr<Sandbox> start(const std::shared_ptr<Home>& home, const Manifest& manifest,
                                        const ForkParent* parent, const std::stop_token& stop);

  std::shared_ptr<Runner> runner_;
  std::shared_ptr<AgentConnections> connections_;
  std::unique_ptr<GuestProcesses> processes_;
  std::unique_ptr<GuestFiles> files_;
};

}  // namespace hutch
