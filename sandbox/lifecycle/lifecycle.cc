// The part of Lifecycle that keeps its state, and lets calls through to the guest.

#include "sandbox/lifecycle/lifecycle.h"

#include "base/fail.h"

namespace hutch {

Manifest Lifecycle::manifest() const {
  const std::lock_guard lock(mutex_);
  return manifest_;
}

void Lifecycle::set_manifest(Manifest manifest) {
  const std::lock_guard lock(mutex_);
  manifest_ = std::move(manifest);
  status_.stored_bytes = manifest_.own_bytes();
}

void Lifecycle::set_hooks(SandboxHooks hooks) {
  const std::lock_guard turn(turns_);
  hooks_ = std::move(hooks);
}

SandboxStatus Lifecycle::status() {
  if (const std::unique_lock turn(turns_, std::try_to_lock); turn) {
    notice_crash();
  }
  const network::Traffic traffic_so_far = traffic();
  const std::lock_guard lock(mutex_);
  SandboxStatus status = status_;
  if (monitor_) {
    status.run = monitor_->process().usage();
    status.run->traffic_so_far = traffic_so_far;
  }
  if (status.state == SandboxState::kRunning || status.state == SandboxState::kCrashed) {
    status.stored_bytes += allocated_size(folder_.scratch(manifest_.generation));
  }
  return status;
}

SandboxFootprint Lifecycle::footprint() const {
  const std::lock_guard lock(mutex_);
  if (!monitor_) {
    return {};
  }
  SandboxFootprint footprint = monitor_->process().footprint();
  footprint.start = start_times_;
  return footprint;
}

void Lifecycle::signal_monitor(int signal) const {
  const std::lock_guard lock(mutex_);
  if (monitor_) {
    monitor_->process().signal(signal);
  }
}

void Lifecycle::begin_use() {
  const std::lock_guard turn(turns_);
  require_alive();
  if (monitor_) {
    monitor_->process().restart_duration();
    activity_->begin_run(monitor_->process().usage().cpu_time);
  }
}

void Lifecycle::begin_run(std::unique_ptr<Monitor> monitor, StartTimes times) {
  activity_->begin_run(monitor->process().usage().cpu_time);
  const std::lock_guard lock(mutex_);
  monitor_ = std::move(monitor);
  start_times_ = times;
  status_.state = SandboxState::kRunning;
  status_.reason.clear();
  state_changed_.notify_all();
}

void Lifecycle::end_run(SandboxState state, std::string reason) {
  std::optional<RunUsage> usage;
  if (monitor_) {
    usage = monitor_->process().usage();
    monitor_->process().kill();
    disconnect();
    usage->traffic_so_far = traffic();
  }
  {
    const std::lock_guard lock(mutex_);
    monitor_.reset();
    status_.state = state;
    status_.reason = std::move(reason);
    status_.run = usage ? usage : status_.run;
    state_changed_.notify_all();
  }
  close_idle_streams();
  if (usage && hooks_.after_run) {
    hooks_.after_run(*usage);
  }
}

void Lifecycle::notice_crash() {
  if (monitor_ && monitor_->process().has_ended()) {
    end_run(SandboxState::kCrashed, monitor_->process().end_reason());
  }
}

void Lifecycle::require_not_stopped() const {
  if (status_.state == SandboxState::kStopped) {
    fail_stopped();
  }
}

void Lifecycle::require_alive() {
  require_not_stopped();
  notice_crash();
  if (status_.state != SandboxState::kCrashed) {
    return;
  }
  const std::string remedy =
      manifest_.saved_by_itself && manifest_.machine
          ? fmt::format(
                "`hutch wake {0}` returns to its last pause or snapshot, and "
                "`hutch wake --cold {0}` boots it with the files that it had synced",
                id_)
          : fmt::format("`hutch wake {}` boots it with the files that it had synced", id_);
  fail(ErrorCode::kSandboxCrashed, "sandbox {} has crashed: {}. {}", id_, status_.reason, remedy);
}

GuestLink::Call Lifecycle::begin_call() {
  const std::lock_guard turn(turns_);
  return Activity::track_call(activity_);
}

Fd Lifecycle::connect(IfPaused if_paused, const std::stop_token& stop) {
  std::unique_lock turn(turns_);
  require_alive();
  while (status_.state == SandboxState::kPaused && if_paused == IfPaused::kWait) {
    if (hooks_.before_waiting) {
      hooks_.before_waiting();
    }
    std::unique_lock lock(mutex_);
    turn.unlock();
    if (!state_changed_.wait(lock, stop, [&] { return status_.state != SandboxState::kPaused; })) {
      fail(ErrorCode::kCancelled, "the call was cancelled");
    }
    lock.unlock();
    turn.lock();
    require_alive();
  }
  if (status_.state == SandboxState::kPaused) {
    wake_now(WakeMode::kResume);
    const auto connections = connections_.lock();
    if (Fd prepared = connections ? connections->take() : Fd()) {
      return prepared;
    }
  }
  try {
    return monitor_->connect_to_agent();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kDisconnected && monitor_->is_ending()) {
      require_alive();
    }
    throw;
  }
}

}  // namespace hutch
