#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "hutch/fd.h"
#include "hutch/home.h"
#include "hutch/sandbox_types.h"

namespace hutch {

class GuestFiles;
class GuestProcesses;
class Runner;
struct Manifest;

// A Linux machine behind a confined monitor. Every method blocks, is safe from many threads, and
// throws Error. A call that arrives during a change of state waits its turn.
//
// A sandbox lives in its Home until stop(). Destroying this object only lets go of it, which ends
// a monitor that is tied to its owner. One object has a sandbox at a time, among all processes.
class Sandbox {
 public:
  // Returns once the guest is ready for a command.
  static std::shared_ptr<Sandbox> create(const std::shared_ptr<Home>& home,
                                         const SandboxOptions& options);

  // Takes up a sandbox that an earlier owner left, running or not, without waking it. One whose
  // state is damaged opens as crashed. Throws kConflict while another object has it, and
  // kSandboxNotFound for one whose create never finished.
  static std::shared_ptr<Sandbox> open(const std::shared_ptr<Home>& home, const std::string& id);

  explicit Sandbox(std::shared_ptr<Runner> runner);
  ~Sandbox();

  // Letters and digits. It is the guest's host name too.
  const std::string& id() const;
  Shape shape() const;
  std::vector<VolumeMount> volumes() const;

  // These two are cheap, wait for no change of state, and do not count as use.
  SandboxStatus status();
  SandboxFootprint footprint();

  // Using any of these wakes a paused sandbox.
  GuestProcesses& processes();
  GuestFiles& files();

  // A TCP connection to the guest's loopback, whatever its network. A pause breaks it.
  struct Connection {
    Fd socket;
    // Keeps the sandbox from being idle.
    std::shared_ptr<void> call;
  };
  // Wakes a paused sandbox. Throws kUnavailable if nothing listens there.
  Connection connect_to_port(uint16_t port, const std::stop_token& stop = {});

  // False if it is unplugged.
  bool has_network() const;
  // Neither of these wakes the sandbox. They throw kConflict if it is unplugged.
  NetworkStatus network();
  // The change is durable, and holds for open connections too. If it is refused, nothing has
  // changed.
  void change_network(const std::function<void(network::Settings&)>& edit);

  // For one that was made ahead of need: its run, and its idle time, count from now.
  void begin_use();

  // Boots a guest that has rebooted, and gives it the host's date after that has stepped. Any call
  // into the guest does this first. For one that gets none, do it when its status asks for it.
  void tend();

  // Saves what changed, makes it durable, and ends the monitor. If that fails, the sandbox runs on.
  void pause(PauseMode mode = PauseMode::kSynced);

  // Pauses it if, for `idle_time`, it has had no call in flight, no traffic and no real use of the
  // CPU. Each call takes a sample of that use, so call this every second or so.
  bool pause_if_idle(std::chrono::milliseconds idle_time);

  // Does nothing to a running sandbox.
  void wake(WakeMode mode = WakeMode::kResume);

  // Returns a crashed sandbox to the memory and disk of its last pause, fork or snapshot. The disk
  // as it was at the crash becomes a snapshot, whose id this gives. A paused one only wakes.
  std::optional<std::string> wake_at_last_save();

  // Makes running copies, all or none. This sandbox stays as it is, running or paused. The copies
  // keep its read-only volumes, and a writable one is unmounted in them.
  std::vector<std::shared_ptr<Sandbox>> fork(uint32_t count = 1);

  // Saves the memory, processes and disk, without the volumes, and returns the snapshot's id.
  std::string snapshot();

  // Goes back to a snapshot of the same shape, and runs. Its volumes keep their contents.
  void roll_back(const std::string& snapshot_id);

  // Merges its layers if there are many. It may take a while, and calls go on meanwhile.
  void compact();

  // Hashes all its saved contents. Throws kSnapshotDamaged, naming the file.
  void verify();

  // Ends it and deletes its state. Home::collect_garbage() then frees its layers.
  void stop();

  void set_hooks(SandboxHooks hooks);

 private:
  static std::shared_ptr<Sandbox> start(const std::shared_ptr<Home>& home, const Manifest& manifest,
                                        const Runner* forked = nullptr);

  std::shared_ptr<Runner> runner_;
  std::unique_ptr<GuestProcesses> processes_;
  std::unique_ptr<GuestFiles> files_;
};

}  // namespace hutch
