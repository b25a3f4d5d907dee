#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/host_clock.h"
#include "sandbox/runner.h"

namespace hutch {

// Runs sandboxes that have a state, a folder and usage, but no monitor and no guest. As with
// detached monitors, they outlive a Fleet. Safe from many threads.
class FakeLauncher final : public RemoteLauncher {
 public:
  // All that the launcher knows of one sandbox.
  struct Machine {
    SandboxStatus status;
    Manifest manifest;
    int runs = 0;
    Deadline run_began;
    Deadline last_call;
    // It has crashed, and the hook after_run is still to be called.
    bool has_unreported_run = false;
  };

  enum class Step { kStart, kRecover, kWake, kPause, kStop, kAfterStatus };

  explicit FakeLauncher(const HostClock& clock) : clock_(clock) {}

  std::shared_ptr<Runner> make_runner(std::shared_ptr<Home> home, std::string id) override;
  void verify(const Manifest& /*manifest*/) override {}
  void collect_garbage(const Home& /*home*/, const std::stop_token& /*stop*/) override {}

  // Calls `action` once, when a sandbox reaches `step` after `skipped` others have. If the action
  // throws, the step fails.
  void at_next(Step step, std::function<void()> action, int skipped = 0);

  // Calls `change` under the launcher's lock, with the run's duration brought up to date.
  void edit(const std::string& id, const std::function<void(Machine&)>& change);
  SandboxState state(const std::string& id);
  // With `calls_hook` the sandbox needs tending, and tend() calls after_run, as a Lifecycle's does.
  // A cluster's runner does neither.
  void crash(const std::string& id, bool calls_hook = true);
  // How many sandboxes were ever started.
  size_t started() const;

 private:
  friend class FakeRunner;

  struct Trap {
    std::function<void()> action;
    int skipped = 0;
  };

  void reach(Step step);

  const HostClock& clock_;
  mutable std::mutex mutex_;
  std::map<std::string, Machine> machines_;
  std::map<Step, Trap> traps_;
};

}  // namespace hutch
