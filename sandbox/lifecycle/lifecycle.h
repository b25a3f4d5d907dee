#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/fifo_mutex.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/activity.h"
#include "sandbox/lifecycle/sandbox_files.h"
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
// A guest that has rebooted is crashed here, but shows as running: any call boots it, as does
// tend(). SandboxFiles makes every change to the files.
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
  bool is_held_up() const override;
  uint64_t incarnation() const override { return incarnation_; }

  void begin_use() override;
  void tend() override;
  void pause(PauseMode mode) override;
  bool pause_if_idle(Clock::duration idle_time) override;
  void wake(WakeMode mode) override;
  bool wake_at_last_save(const std::string& snapshot_id) override;
  void roll_back(const std::string& snapshot_id) override;
  void compact() override;
  void verify() override;
  void stop() override;
  NetworkStatus network() override;
  void change_network(const std::function<void(network::Settings&)>& edit) override;
  Manifest save() override;

  // Leaves one that has crashed paused, with the files that it had synced and no memory.
  void salvage();
  // What wake_at_last_save() would keep as a snapshot, with the same refusals. Hold the store.
  Manifest newest_disk();

  // At once, whatever change of state is under way. It does nothing if there is no monitor.
  void signal_monitor(int signal) const;

 private:
  // Makes the gateway the first time. Null for an unplugged sandbox.
  network::Gateway* open_gateway(const Manifest& manifest);
  network::Gateway& require_gateway();
  network::Traffic traffic() const;

  // The rest are called within a turn.
  void pause_now(PauseMode mode);
  void wake_now(WakeMode mode);
  void tend_now();
  void salvage_now();
  void take_up_without_monitor(const std::string& likely_reason);
  void reread_damaged_manifest();
  void finish_reboot();
  void run(const std::function<Commit(const SandboxFiles::Start&)>& change_files);
  // Returns whether a monitor that the last owner left can run on.
  bool catch_up(Monitor& monitor);
  void adopt(std::unique_ptr<Monitor> monitor);
  // Leaves it frozen, with the new manifest. If it throws, the guest runs on.
  Commit freeze_and_save(const std::function<Commit(const FrozenMachine&)>& save);
  void thaw();
  void ask_guest_to_sync();
  void release_volumes();
  void reconnect(Monitor& monitor);
  void disconnect();
  void begin_run(std::unique_ptr<Monitor> monitor, StartTimes times,
                 std::chrono::nanoseconds guests_date_offset);
  void end_run(SandboxState state, std::string reason = {}, bool is_rebooting = false);
  void notice_crash();
  void note_crash(std::string reason);
  void note_loss(const std::string& reason);
  void require_alive();
  void require_save_to_return_to() const;
  void require_not_stopped() const;
  void set_manifest(Manifest manifest);

  // The date, less the monotonic clock. Only a step of the date or a suspend changes it.
  static std::chrono::nanoseconds date_offset();
  bool has_date_stepped() const;

  const std::shared_ptr<Activity> activity_ = std::make_shared<Activity>();

  FifoMutex state_change_;
  SandboxHooks hooks_;
  SandboxFiles files_{home_->impl().store(), id_};
  std::vector<FileLock> volume_locks_;
  std::atomic<uint64_t> incarnation_ = 0;

  // Changed only within a turn and under the mutex, so that either is enough for reading.
  mutable std::mutex mutex_;
  std::condition_variable_any state_changed_;
  SandboxStatus status_{.state = SandboxState::kPaused};
  Manifest manifest_;
  std::shared_ptr<Monitor> monitor_;
  StartTimes start_times_;
  bool is_rebooting_ = false;
  // As it was when the guest was last told the date.
  std::chrono::nanoseconds guests_date_offset_{};

  // Set once, under the mutex alone.
  std::shared_ptr<network::Gateway> gateway_;
};

// The SandboxStatus::loss of a sandbox that has just been left with only its synced files.
std::string describe_loss(std::string_view cause);

}  // namespace hutch
