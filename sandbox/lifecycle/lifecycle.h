#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "sandbox/lifecycle/activity.h"
#include "sandbox/lifecycle/turns.h"
#include "sandbox/monitor/monitor.h"
#include "sandbox/runner.h"

namespace hutch {

namespace network {
class Gateway;
}  // namespace network

// The state machine of one sandbox. Whatever changes its state takes a turn.
//
//             start()              pause()
//   (new) -------------> running ----------> paused
//                         |  ^  <----------
//        its monitor ends |  |    wake(), or any call
//                         v  | wake()
//                        crashed                       stop(), from any state --> stopped
//
// The files change in an order that leaves a sound state wherever the owner or the host dies:
// layers are durable before a manifest names them, and RunFolder says how the rest is read.
class Lifecycle : public Runner {
 public:
  using Runner::Runner;

  void start(const Manifest& manifest, const Runner* forked) override;
  void recover() override;

  Manifest manifest() const override;
  SandboxStatus status() override;
  SandboxFootprint footprint() const override;
  void set_hooks(SandboxHooks hooks) override;

  Call begin_call() override;
  Fd connect(IfPaused if_paused, const std::stop_token& stop) override;

  void begin_use() override;
  void pause() override;
  bool pause_if_idle(Clock::duration idle_time) override;
  void wake(WakeMode mode) override;
  void roll_back(const std::string& snapshot_id) override;
  void compact() override;
  void verify() override;
  void stop() override;
  NetworkStatus network() override;
  void change_network(const std::function<void(network::Settings&)>& edit) override;
  Manifest checkpoint() override;

  // At once, whatever change of state is under way. It does nothing if there is no monitor.
  void signal_monitor(int signal) const;

 private:
  // Makes the gateway the first time. Null for an unplugged sandbox.
  network::Gateway* open_gateway(const Manifest& manifest);
  network::Gateway& require_gateway();
  network::Traffic traffic() const;

  // The rest are called within a turn.
  void pause_now();
  void wake_now(WakeMode mode);
  Manifest manifest_to_wake(WakeMode mode);
  void run(const Manifest& manifest, std::optional<Durability> write_manifest_as);
  // Finishes a snapshot in which the last owner died.
  void catch_up(Monitor& monitor);
  // Leaves it frozen, with the new manifest, and gives the next scratch file if it `runs_on`.
  Fd freeze_and_save(bool runs_on);
  void thaw_after_failure();
  void ask_guest_to_sync();
  void release_volumes();
  void reconnect(Monitor& monitor);
  void disconnect();
  void begin_run(std::unique_ptr<Monitor> monitor, StartTimes times = {});
  void end_run(SandboxState state, std::string reason = {});
  void notice_crash();
  void require_alive();
  void require_not_stopped() const;
  void set_manifest(Manifest manifest);

  const std::shared_ptr<Activity> activity_ = std::make_shared<Activity>();

  Turns turns_;
  SandboxHooks hooks_;

  // Changed only within a turn and under the mutex, so that either is enough for reading.
  mutable std::mutex mutex_;
  std::condition_variable_any state_changed_;
  SandboxStatus status_{.state = SandboxState::kPaused};
  Manifest manifest_;
  std::shared_ptr<Monitor> monitor_;
  StartTimes start_times_;

  // Set once, under the mutex alone.
  std::shared_ptr<network::Gateway> gateway_;
};

}  // namespace hutch
