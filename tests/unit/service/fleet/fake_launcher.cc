#include "tests/unit/service/fleet/fake_launcher.h"

#include <filesystem>
#include <utility>

#include "base/fail.h"
#include "base/size.h"

namespace hutch {

// It calls the hooks when Lifecycle does: under the lock that is held through a change of state.
class FakeRunner final : public Runner {
  using Machine = FakeLauncher::Machine;
  using Step = FakeLauncher::Step;

 public:
  FakeRunner(FakeLauncher& launcher, std::shared_ptr<Home> home, std::string id)
      : Runner(std::move(home), std::move(id)), launcher_(launcher) {}

  void start(const Manifest& manifest, const ForkParent* /*parent*/,
             const std::stop_token& /*stop*/) override {
    launcher_.reach(Step::kStart);
    Manifest own = manifest;
    own.image = {.name = std::string(32, 'a'), .hash = std::string(32, 'a')};
    make_private_directories(folder_.path());
    make_marker(folder_.unclaimed_marker());
    write_manifest(folder_.manifest(), own, Durability::kCached);
    launcher_.edit(id_, [&](Machine& machine) {
      machine.manifest = own;
      machine.status.stored_bytes = kMiB;
    });
    begin_run();
  }

  void recover() override { launcher_.reach(Step::kRecover); }

  Manifest manifest() const override { return machine().manifest; }
  Manifest save(const std::stop_token& /*stop*/) override { return manifest(); }
  SandboxFootprint footprint() const override { return {}; }

  SandboxStatus status() override {
    const Machine present = machine();
    SandboxStatus status = present.status;
    status.needs_tending |= present.has_unreported_run;
    launcher_.reach(Step::kAfterStatus);
    return status;
  }

  void set_hooks(SandboxHooks hooks) override {
    const std::scoped_lock lock(state_change_);
    hooks_ = std::move(hooks);
  }

  void begin_use() override {
    launcher_.edit(id_, [&](Machine& machine) { machine.run_began = machine.last_call = now(); });
  }

  Call begin_call(const std::stop_token& /*stop*/) override {
    launcher_.edit(id_, [&](Machine& machine) { machine.last_call = now(); });
    return nullptr;
  }

  void pause(PauseMode /*mode*/, const std::stop_token& /*stop*/) override {
    const std::scoped_lock lock(state_change_);
    const SandboxState state = require_not_stopped();
    if (state == SandboxState::kCrashed) {
      fail(ErrorCode::kSandboxCrashed, "sandbox {} has crashed", id_);
    }
    if (state == SandboxState::kRunning) {
      launcher_.reach(Step::kPause);
      end_run(SandboxState::kPaused);
    }
  }

  bool pause_if_idle(Clock::duration idle_time, const std::stop_token& /*stop*/) override {
    const Machine seen = machine();
    if (seen.status.state != SandboxState::kRunning || now() - seen.last_call < idle_time) {
      return false;
    }
    pause(PauseMode::kSynced, {});
    return true;
  }

  void wake(WakeMode /*mode*/, const std::stop_token& stop) override {
    const std::scoped_lock lock(state_change_);
    if (require_not_stopped() == SandboxState::kRunning) {
      return;
    }
    report_run();
    const std::shared_ptr<void> admission = admit_wake(hooks_, stop);
    launcher_.reach(Step::kWake);
    begin_run();
  }

  void stop() override {
    const std::scoped_lock lock(state_change_);
    launcher_.reach(Step::kStop);
    end_run(SandboxState::kStopped);
    std::filesystem::remove_all(folder_.path());
  }

  void tend(const std::stop_token& /*stop*/) override {
    const std::scoped_lock lock(state_change_);
    report_run();
  }

  void compact(const std::stop_token& /*stop*/) override {}
  void verify(const std::stop_token& /*stop*/) override {}
  std::string console_log(const std::stop_token& /*stop*/) override { fail_no_guest(); }
  Fd connect(IfPaused /*if_paused*/, const std::stop_token& /*stop*/) override { fail_no_guest(); }
  bool wake_at_last_save(const std::string& /*snapshot_id*/,
                         const std::stop_token& /*stop*/) override {
    fail_no_guest();
  }
  void roll_back(const std::string& /*snapshot_id*/, const std::stop_token& /*stop*/) override {
    fail_no_guest();
  }
  NetworkStatus network() override { fail_unplugged(); }
  void change_network(const std::function<void(network::Settings&)>& /*edit*/,
                      const std::stop_token& /*stop*/) override {
    fail_unplugged();
  }

 private:
  Deadline now() const { return launcher_.clock_.now(); }

  Machine machine() const {
    Machine copy;
    launcher_.edit(id_, [&](const Machine& machine) { copy = machine; });
    return copy;
  }

  SandboxState require_not_stopped() const {
    const SandboxState state = launcher_.state(id_);
    if (state == SandboxState::kStopped) {
      fail_stopped();
    }
    return state;
  }

  void begin_run() {
    launcher_.edit(id_, [&](Machine& machine) {
      const network::Traffic traffic = machine.status.run.value_or(RunUsage()).traffic_so_far;
      machine.status.state = SandboxState::kRunning;
      machine.status.run = RunUsage{.run_id = std::to_string(++machine.runs),
                                    .started = launcher_.clock_.date(),
                                    .traffic_so_far = traffic};
      machine.run_began = machine.last_call = now();
    });
  }

  void end_run(SandboxState state) {
    launcher_.edit(id_, [&](Machine& machine) {
      machine.has_unreported_run |= machine.status.state == SandboxState::kRunning;
      machine.status.state = state;
    });
    report_run();
  }

  void report_run() {
    std::optional<RunUsage> run;
    launcher_.edit(id_, [&](Machine& machine) {
      if (std::exchange(machine.has_unreported_run, false)) {
        run = machine.status.run;
      }
    });
    if (run && hooks_.after_run) {
      hooks_.after_run(*run);
    }
  }

  [[noreturn]] static void fail_no_guest() {
    fail(ErrorCode::kUnsupported, "a fake sandbox has no guest");
  }

  FakeLauncher& launcher_;
  std::mutex state_change_;
  SandboxHooks hooks_;
};

std::shared_ptr<Runner> FakeLauncher::make_runner(std::shared_ptr<Home> home, std::string id) {
  return std::make_shared<FakeRunner>(*this, std::move(home), std::move(id));
}

void FakeLauncher::at_next(Step step, std::function<void()> action, int skipped) {
  const std::scoped_lock lock(mutex_);
  traps_[step] = {std::move(action), skipped};
}

void FakeLauncher::reach(Step step) {
  std::unique_lock lock(mutex_);
  const auto found = traps_.find(step);
  if (found == traps_.end() || found->second.skipped-- > 0) {
    return;
  }
  const std::function<void()> action = std::move(found->second.action);
  traps_.erase(found);
  lock.unlock();
  action();
}

void FakeLauncher::edit(const std::string& id, const std::function<void(Machine&)>& change) {
  const std::scoped_lock lock(mutex_);
  Machine& machine = machines_[id];
  if (machine.status.state == SandboxState::kRunning && machine.status.run) {
    machine.status.run->duration = clock_.now() - machine.run_began;
  }
  change(machine);
}

SandboxState FakeLauncher::state(const std::string& id) {
  SandboxState state{};
  edit(id, [&](const Machine& machine) { state = machine.status.state; });
  return state;
}

void FakeLauncher::crash(const std::string& id, bool calls_hook) {
  edit(id, [&](Machine& machine) {
    machine.status.state = SandboxState::kCrashed;
    machine.status.reason = "the guest panicked";
    machine.has_unreported_run = calls_hook;
  });
}

size_t FakeLauncher::started() const {
  const std::scoped_lock lock(mutex_);
  return machines_.size();
}

}  // namespace hutch
