#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/io.h"
#include "hutch/error.h"
#include "hutch/home.h"
#include "sandbox/guest/connections.h"
#include "sandbox/guest/link.h"
#include "sandbox/store/manifest.h"
#include "sandbox/store/run_folder.h"

namespace hutch {

class Backup;
class Runner;
class UnsyncedFiles;

// What a fork's copy starts from, beside its manifest.
struct ForkParent {
  const Runner& runner;
  // Null if all the manifest's files are durable.
  UnsyncedFiles* unsynced = nullptr;
};

// Runs one sandbox and changes its state. Lifecycle does so on this host, and a RemoteLauncher
// makes runners that do so on another. Sandbox (hutch/sandbox.h) documents the methods that it
// shares with this class. "Hold the store" means that the caller must have a Store::hold().
class Runner : public GuestLink {
 public:
  using StartCopies = std::function<void(const Manifest& saved, const ForkParent& parent)>;

  Runner(std::shared_ptr<Home> home, std::string id);

  const std::shared_ptr<Home>& home() const { return home_; }
  const std::string& id() const { return id_; }
  void set_connections(std::weak_ptr<AgentConnections> pool) { connections_ = std::move(pool); }

  // Call exactly one of these two first: start() for a new sandbox, and recover() for an existing
  // one. Hold the store for start(). `parent` is null except for a fork.
  virtual void start(const Manifest& manifest, const ForkParent* parent,
                     const std::stop_token& stop) = 0;
  virtual void recover() = 0;

  virtual Manifest manifest() const = 0;
  virtual SandboxStatus status() = 0;
  virtual SandboxFootprint footprint() const = 0;
  virtual void set_hooks(SandboxHooks hooks) = 0;

  virtual void begin_use() = 0;
  virtual void tend(const std::stop_token& stop) = 0;
  virtual void pause(PauseMode mode, const std::stop_token& stop) = 0;
  virtual bool pause_if_idle(Clock::duration idle_time, const std::stop_token& stop) = 0;
  virtual void wake(WakeMode mode, const std::stop_token& stop) = 0;
  // Returns whether it saved the crashed disk as the snapshot `snapshot_id`.
  virtual bool wake_at_last_save(const std::string& snapshot_id, const std::stop_token& stop) = 0;
  virtual void roll_back(const std::string& snapshot_id, const std::stop_token& stop) = 0;
  virtual void compact(const std::stop_token& stop) = 0;
  virtual void verify(const std::stop_token& stop) = 0;
  virtual void stop() = 0;
  virtual NetworkStatus network() = 0;
  virtual void change_network(const std::function<void(network::Settings&)>& edit,
                              const std::stop_token& stop) = 0;
  // Saves the present memory and disk, and leaves the sandbox running or paused as it was. Hold the
  // store.
  virtual Manifest save(const std::stop_token& stop) = 0;
  // Saves, and calls `start_copies`, perhaps on another thread and before the save is durable. It
  // may throw after that call. Hold the store.
  virtual void fork(const StartCopies& start_copies, const std::stop_token& stop) {
    start_copies(save(stop), {*this});
  }
  virtual std::string console_log(const std::stop_token& stop) = 0;

  // A remote runner refuses these four.
  virtual void set_scope(const std::string& scope);
  virtual void set_labels(const Labels& labels, const std::stop_token& stop);
  virtual void resize(const Shape& shape, const std::stop_token& stop);
  virtual void back_up(Backup& backup);

 protected:
  // The next generation of the manifest, with the snapshot's layers. Hold the store.
  Manifest rolled_back(const std::string& snapshot_id) const;
  // Calls SandboxHooks::before_wake, if it is set. Keep the result until the wake has ended.
  [[nodiscard]] static std::shared_ptr<void> admit_wake(const SandboxHooks& hooks,
                                                        const std::stop_token& stop) {
    return hooks.before_wake ? hooks.before_wake(stop) : nullptr;
  }
  void close_idle_streams() const;
  // Throws `cause`, and suggests a cold wake if that may work.
  [[noreturn]] void fail_to_wake(const Error& cause, WakeMode mode) const;
  [[noreturn]] void fail_stopped() const;
  [[noreturn]] void fail_unplugged() const;

  const std::shared_ptr<Home> home_;
  const std::string id_;
  const RunFolder folder_;
  std::weak_ptr<AgentConnections> connections_;
};

// Runs a Home's sandboxes on other machines, and keeps their layers where those machines can reach
// them. The Home itself then holds only manifests.
class RemoteLauncher {
 public:
  virtual ~RemoteLauncher() = default;

  // The runner's start() takes a manifest from request_for() to mean the template of that shape.
  virtual std::shared_ptr<Runner> make_runner(std::shared_ptr<Home> home, std::string id) = 0;
  virtual void verify(const Manifest& manifest) = 0;
  virtual void collect_garbage(const Home& home, const std::stop_token& stop) = 0;
};

}  // namespace hutch
