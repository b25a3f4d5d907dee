#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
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

// The state machine of one sandbox on this host.
//
//             start()              pause()
//   (new) -------------> running ----------> paused
//                         |  ^  <----------
//        its monitor ends |  |    wake(), or any call
//                         v  | wake()
//                        crashed                       stop(), from any state --> stopped
//
// A guest that has rebooted is crashed in this diagram, but status() shows it as running, since any
// call or tend() boots it again. SandboxFiles commits every change of the manifest.
//
// Take `saving_`, `state_change_` and `mutex_` in that order. The flock on the sandbox's folder (in
// `files_`) is never waited for, and nor is a Store::hold().
class Lifecycle : public Runner {
 public:
  using Runner::Runner;

  void start(const Manifest& manifest, const ForkParent* parent,
             const std::stop_token& stop) override;
  void recover() override;

  Manifest manifest() const override;
  SandboxStatus status() override;
  SandboxFootprint footprint() const override;
  void set_hooks(SandboxHooks hooks) override;

  Call begin_call(const std::stop_token& stop) override;
  Fd connect(IfPaused if_paused, const std::stop_token& stop) override;
  bool is_stalled() const override;
  uint64_t incarnation() const override { return incarnation_; }

  void begin_use() override;
  void tend(const std::stop_token& stop) override;
  void pause(PauseMode mode, const std::stop_token& stop) override;
  bool pause_if_idle(Clock::duration idle_time, const std::stop_token& stop) override;
  void wake(WakeMode mode, const std::stop_token& stop) override;
  bool wake_at_last_save(const std::string& snapshot_id, const std::stop_token& stop) override;
  void roll_back(const std::string& snapshot_id, const std::stop_token& stop) override;
  void compact(const std::stop_token& stop) override;
  void verify(const std::stop_token& stop) override;
  void stop() override;
  NetworkStatus network() override;
  void change_network(const std::function<void(network::Settings&)>& edit,
                      const std::stop_token& stop) override;
  Manifest save(const std::stop_token& stop) override;
  void fork(const StartCopies& start_copies, const std::stop_token& stop) override;

  void set_scope(const std::string& scope) override;
  void set_labels(const Labels& labels, const std::stop_token& stop) override;
  void resize(const Shape& shape, const std::stop_token& stop) override;
  std::string console_log(const std::stop_token& stop) override;
  void back_up(Backup& backup) override;

  // For when its last user lets go: pauses a sandbox that would otherwise crash, and stops an
  // ephemeral one. It logs a failure.
  void close();

  // Turns a crashed sandbox into a paused one that has no memory, and the files that it had synced.
  void salvage();
  // The disk that wake_at_last_save() would keep as a snapshot. Throws where that method would.
  // Hold the store.
  Manifest newest_disk();

  // Signals the monitor, if there is one, without waiting for a change of state.
  void signal_monitor(int signal) const;

 private:
  // Takes `state_change_` for a call that is pointless once stop() has been called.
  std::unique_lock<FifoMutex> take_turn(const std::stop_token& stop);
  // The same for a call that would wake the sandbox. If a wake fails while it waits, it shares that
  // failure.
  std::unique_lock<FifoMutex> take_turn_to_wake(const std::stop_token& stop);

  // Makes the gateway the first time. Null for an unplugged sandbox.
  network::Gateway* open_gateway(const Manifest& manifest);
  network::Gateway& require_gateway();
  network::Traffic traffic() const;

  // A running guest that has been captured, and what its save is relative to.
  struct Captured {
    std::unique_ptr<Capture> copy;
    Manifest base;
    OpenScratches sealed;
  };

  struct SaveSteps {
    // Runs with `state_change_` held, while the volumes are exactly as the saved guest knows them.
    // A guest that could write to one is frozen meanwhile.
    std::function<void()> while_volumes_are_still = nullptr;
    // Gets the save as soon as a machine can start from it.
    std::function<void(const Manifest&)> on_written = [](const Manifest&) {};
  };
  Manifest save_and_run_on(UnsyncedFiles& unsynced, const SaveSteps& steps,
                           const std::stop_token& stop);

  // Call the rest with `state_change_` held.
  Captured capture();
  void commit_capture(const Captured& captured, Manifest saved);
  // Moves the monitor onto the layers of the manifest, if it is still on those before.
  void catch_up();
  void drop_hidden_blocks();
  // Stores what the guest has needed for its first call, if the run is recording that.
  void keep_working_set(std::chrono::seconds timeout = Monitor::kTimeout);
  bool has_working_set_to_keep() const;
  void pause_now(PauseMode mode, const std::stop_token& stop);
  void wake_now(WakeMode mode, const std::stop_token& stop);
  void resume_or_boot(WakeMode mode, const std::stop_token& stop);
  void grow_disk(uint64_t size, const std::stop_token& stop);
  void reboot_as(const Shape& shape, const std::stop_token& stop);
  // What the present run has written to the console, or else the run that crashed.
  std::string console_of_run();
  // Call it before that is lost.
  void keep_console();
  void tend_now(const std::stop_token& stop);
  void salvage_now();
  void recover_without_monitor(const std::string& likely_reason);
  void reread_damaged_manifest();
  void finish_reboot(const std::stop_token& stop);
  // `change_files` calls one method of SandboxFiles, which prepares the folder, starts the machine
  // through the Start that it is given, and commits the manifest. The run then begins.
  void start_and_commit(const std::function<Commit(const SandboxFiles::Start&)>& change_files,
                        const std::stop_token& stop, bool may_record = true);
  // Undoes what the last supervisor left unfinished in this monitor. Returns whether the monitor
  // can be adopted.
  bool resynchronize(Monitor& monitor);
  void adopt(std::unique_ptr<Monitor> monitor);
  // Ends the run if the failure leaves the guest unable to go on, and throws it.
  [[noreturn]] void fail_to_save(const std::exception_ptr& failure, const Monitor& monitor);
  void note_save(const Manifest& saved);
  void thaw();
  bool has_working_job(const std::stop_token& stop) const;
  void ask_guest_to_sync(const std::stop_token& stop);
  void release_volumes();
  void edit_manifest(const std::function<void(Manifest&)>& edit, const std::stop_token& stop);
  void reconnect(Monitor& monitor);
  void disconnect();
  void begin_run(std::unique_ptr<Monitor> monitor, StartTimes times,
                 std::chrono::nanoseconds guests_date_offset);
  void end_run(SandboxState state, std::string reason = {}, bool is_rebooting = false);
  // If the monitor has ended, lets status() show that, without waiting for anything.
  void show_crash_in_status();
  // If the monitor has ended, ends the run, which waits for the gateway and calls a hook.
  void end_run_if_crashed();
  void end_run_as_crashed(std::string reason);
  void note_loss(const std::string& reason);
  void require_alive();
  void require_save_to_return_to() const;
  void require_not_stopped() const;
  void set_manifest(Manifest manifest);

  // The date, less the monotonic clock. Only a step of the date or a suspend changes it.
  static std::chrono::nanoseconds date_offset();
  bool has_date_stepped() const;

  const std::shared_ptr<Activity> activity_ = std::make_shared<Activity>();

  // Held for the whole of a fork's or a snapshot's save, during most of which calls reach the
  // guest. All that would end the guest on purpose waits for it.
  FifoMutex saving_;

  // Held for the whole of each change of state, which may wait for the monitor, the guest and the
  // disk. It guards the next three members.
  FifoMutex state_change_;
  SandboxFiles files_{home_->impl().store(), id_, home_->impl().marks_unclaimed()};
  std::vector<FileLock> volume_locks_;
  std::exception_ptr wake_failure_;

  std::atomic<uint64_t> failed_wakes_ = 0;
  // Requested by stop() before it waits for any lock.
  std::stop_source stopping_;
  std::atomic<uint64_t> incarnation_ = 0;

  // Held only briefly, and never while waiting for anything, so that status() is quick. The members
  // below change only with both locks held, so either lock is enough for reading them.
  mutable std::mutex mutex_;
  std::condition_variable_any state_changed_;
  SandboxHooks hooks_;
  SandboxStatus status_{.state = SandboxState::kPaused};
  Manifest manifest_;
  std::shared_ptr<Monitor> monitor_;
  StartTimes start_times_;
  bool is_rebooting_ = false;
  bool records_working_set_ = false;
  // Why the monitor ended, from show_crash_in_status() until end_run().
  std::optional<std::string> pending_crash_;
  // What date_offset() was when the guest was last told the date.
  std::chrono::nanoseconds guests_date_offset_{};

  // Set once, with only `mutex_` held.
  std::shared_ptr<network::Gateway> gateway_;
};

// The SandboxStatus::loss of a sandbox that has just been left with only its synced files.
std::string describe_loss(std::string_view cause);

}  // namespace hutch
