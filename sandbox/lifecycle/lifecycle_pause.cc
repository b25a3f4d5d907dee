// The part of Lifecycle that pauses a sandbox, or ends it.

#include <csignal>

#include "base/fail.h"
#include "devices/block/io_ring.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/lifecycle.h"
#include "sandbox/lifecycle/start.h"
#include "sandbox/lifecycle/volumes.h"

namespace hutch {
namespace {

// What the guest has not synced by then is saved with its memory.
constexpr auto kSyncTimeout = std::chrono::seconds(10);

// What the guest has not written to a volume by then is lost, as in a power cut.
constexpr auto kUnmountTimeout = std::chrono::minutes(1);

// How long a stop waits for the change of state that is under way.
constexpr auto kStopTimeout = std::chrono::seconds(5);
// A stop does not wait long for a working set.
constexpr auto kLastRecordingTimeout = std::chrono::seconds(5);

}  // namespace

void Lifecycle::pause(PauseMode mode, const std::stop_token& stop) {
  const auto save_lock = saving_.take(stop);
  const auto state_lock = take_turn(stop);
  end_run_if_crashed();
  if (is_rebooting_) {
    salvage_now();
  }
  require_alive();
  if (status_.state == SandboxState::kRunning) {
    pause_now(mode, stop);
  }
}

bool Lifecycle::pause_if_idle(Clock::duration idle_time, const std::stop_token& stop) {
  const std::unique_lock save_lock(saving_, std::try_to_lock);
  const std::unique_lock state_lock(state_change_, std::try_to_lock);
  if (!save_lock || !state_lock) {
    return false;
  }
  end_run_if_crashed();
  activity_->note_traffic(traffic());
  if (!monitor_ || activity_->idle_time(monitor_->process().usage().cpu_time) < idle_time ||
      monitor_->process().is_stalled()) {
    return false;
  }
  if (has_working_job(stop)) {
    // This counts as a call, so the guest is asked again only after another idle time.
    const GuestLink::Call asked = Activity::track_call(activity_);
    return false;
  }
  pause_now(PauseMode::kSynced, stop);
  return true;
}

bool Lifecycle::has_working_job(const std::stop_token& stop) const try {
  return GuestControl(monitor_->connect_to_agent(), stop)
      .has_working_job(Clock::now() + kSyncTimeout);
} catch (const Error&) {
  throw_if_cancelled(stop);
  return false;
}

void Lifecycle::pause_now(PauseMode mode, const std::stop_token& stop) {
  const FileLock hold = home_->impl().store().hold();
  keep_working_set();
  // A guest with no open streams needs no reset of its vsock when it wakes.
  close_idle_streams();
  if (mode == PauseMode::kSynced || has_writable_volume(manifest_)) {
    ask_guest_to_sync(stop);
  }
  std::optional<Commit> commit;
  try {
    catch_up();
    monitor_->freeze();
    commit = files_.save(manifest_, FrozenMachine::of(*monitor_, manifest_.shape), stop);
  } catch (...) {
    fail_to_save(std::current_exception(), *monitor_);
  }
  note_save(commit->manifest);
  keep_console();
  end_run(SandboxState::kPaused);
  folder_.tidy(std::nullopt);
  commit->require_durable();
  drop_hidden_blocks();
}

void Lifecycle::note_save(const Manifest& saved) {
  const uint64_t written = bytes_added(manifest_, saved);
  set_manifest(saved);
  const std::lock_guard lock(mutex_);
  status_.last_snapshot_bytes = written;
}

void Lifecycle::fail_to_save(const std::exception_ptr& failure, const Monitor& monitor) {
  if (monitor_.get() != &monitor) {
    fail(ErrorCode::kSandboxCrashed, "sandbox {} crashed or rebooted while it was being saved",
         id_);
  }
  try {
    std::rethrow_exception(failure);
  } catch (const devices::SyncFailure& lost_writes) {
    end_run_as_crashed(lost_writes.what());
    require_alive();
    throw;
  } catch (const Error& error) {
    thaw();
    fail(error.code(), "cannot save sandbox {}, which runs on: {}", id_, error.what());
  } catch (...) {
    thaw();
    throw;
  }
}

void Lifecycle::thaw() {
  try {
    monitor_->thaw();
  } catch (const Error& error) {
    end_run_as_crashed(error.what());
    require_alive();
  }
}

// A synced disk is complete without the memory, so a cold wake loses no file.
void Lifecycle::ask_guest_to_sync(const std::stop_token& stop) {
  if (is_stalled()) {
    return;  // The host's disk is full, which the freeze will report.
  }
  try {
    GuestControl(monitor_->connect_to_agent(), stop).sync(Clock::now() + kSyncTimeout);
  } catch (const Error& error) {
    throw_if_cancelled(stop);
    home_->options().log(LogLevel::kWarning, "guest_did_not_sync",
                         {{"sandbox", id_}, {"error", error.what()}});
  }
}

void Lifecycle::release_volumes() {
  if (!monitor_ || !has_writable_volume(manifest_)) {
    return;
  }
  const Deadline deadline = Clock::now() + kUnmountTimeout;
  try {
    GuestControl guest(monitor_->connect_to_agent());
    for (const AttachedVolume& volume : manifest_.volumes) {
      guest.unmount(volume.slot, deadline);
    }
  } catch (const Error& error) {
    home_->options().log(LogLevel::kWarning, "guest_did_not_unmount",
                         {{"sandbox", id_}, {"error", error.what()}});
  }
  // Wait for the monitor to end, so that none of its writes reaches a volume that another sandbox
  // has by then. usage() takes a last sample while the monitor lives.
  monitor_->process().usage();
  monitor_->process().kill();
  monitor_->process().has_ended(Clock::now() + kUnmountTimeout);
}

void Lifecycle::stop() {
  // The calls that wait ahead of this one now fail as their turn comes, and a start ends at once.
  stopping_.request_stop();
  // A save has time to finish. But only the monitor's end can cut short a wait for it or its guest.
  const Deadline deadline =
      Clock::now() + (has_writable_volume(manifest()) ? kUnmountTimeout : kStopTimeout);
  const auto take = [&](FifoMutex& mutex) {
    std::unique_lock lock(mutex, deadline);
    if (!lock) {
      status();  // Takes a last sample of the run's usage.
      signal_monitor(SIGKILL);
      lock.lock();
    }
    return lock;
  };
  const std::unique_lock save_lock = take(saving_);
  const std::unique_lock state_lock = take(state_change_);
  if (!manifest_.snapshot_id.empty()) {
    keep_working_set(kLastRecordingTimeout);
  }
  release_volumes();
  end_run(SandboxState::kStopped);
  files_.remove();
  if (manifest_.own_bytes() > 0 || !manifest_.identity.name.empty()) {
    home_->impl().note_garbage();
  }
}

void Lifecycle::close() try {
  // What the hooks refer to may be gone.
  set_hooks({});
  if (manifest().identity.is_ephemeral) {
    stop();
  } else if (home_->options().monitor_lifetime == MonitorLifetime::kTiedToSupervisor &&
             status().state == SandboxState::kRunning) {
    pause(PauseMode::kSynced, {});
  }
} catch (const std::exception& error) {
  home_->options().log(LogLevel::kError, "close_failed",
                       {{"sandbox", id_}, {"error", error.what()}});
}

}  // namespace hutch
