// The part of Lifecycle that keeps its state, and lets calls through to the guest.

#include "sandbox/lifecycle/lifecycle.h"

#include "base/fail.h"
#include "network/gateway.h"
#include "sandbox/guest/control.h"
#include "sandbox/halt_reason.h"

namespace hutch {
namespace {

constexpr auto kSmallestDateStep = std::chrono::seconds(1);
// A guest that has not taken the date by then gets it at its next wake.
constexpr auto kDateTimeout = std::chrono::seconds(10);

}  // namespace

Manifest Lifecycle::manifest() const {
  const std::lock_guard lock(mutex_);
  return manifest_;
}

void Lifecycle::set_manifest(Manifest manifest) {
  if (bytes_added(manifest, manifest_) > 0) {
    home_->impl().note_garbage();
  }
  const std::lock_guard lock(mutex_);
  manifest_ = std::move(manifest);
  status_.stored_bytes = manifest_.own_bytes();
}

void Lifecycle::set_hooks(SandboxHooks hooks) {
  const std::lock_guard state_lock(state_change_);
  const std::lock_guard lock(mutex_);
  hooks_ = std::move(hooks);
  if (gateway_) {
    gateway_->observe_denials(hooks_.on_denial);
  }
}

SandboxStatus Lifecycle::status() {
  if (const std::unique_lock state_lock(state_change_, std::try_to_lock); state_lock) {
    show_crash_in_status();
  }
  const network::Traffic traffic_so_far = traffic();
  const std::lock_guard lock(mutex_);
  SandboxStatus status = status_;
  if (monitor_) {
    status.run = monitor_->process().usage();
    status.run->traffic_so_far = traffic_so_far;
    if (monitor_->process().is_stalled()) {
      status.reason = "it is waiting for room on the host's disk, and goes on when there is some";
    }
  }
  if (pending_crash_) {
    status.state = SandboxState::kCrashed;
    status.reason = *pending_crash_;
  }
  status.needs_tending =
      pending_crash_ || is_rebooting_ || has_date_stepped() || has_working_set_to_keep();
  if (is_rebooting_ || (pending_crash_ && is_guest_reboot(*pending_crash_))) {
    status.state = SandboxState::kRunning;
    status.reason = "it is rebooting";
  }
  if (status.state == SandboxState::kRunning || status.state == SandboxState::kCrashed) {
    for (const Path& scratch : folder_.scratches(manifest_.generation)) {
      status.stored_bytes += allocated_size(scratch);
    }
  }
  return status;
}

SandboxFootprint Lifecycle::footprint() const {
  const std::lock_guard lock(mutex_);
  if (!monitor_ || pending_crash_) {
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
  const std::lock_guard state_lock(state_change_);
  require_alive();
  if (monitor_) {
    monitor_->process().restart_duration();
    activity_->begin_run(monitor_->process().usage().cpu_time);
  }
}

void Lifecycle::begin_run(std::unique_ptr<Monitor> monitor, StartTimes times,
                          std::chrono::nanoseconds guests_date_offset) {
  activity_->begin_run(monitor->process().usage().cpu_time);
  const std::lock_guard lock(mutex_);
  monitor_ = std::move(monitor);
  start_times_ = times;
  is_rebooting_ = false;
  guests_date_offset_ = guests_date_offset;
  status_.state = SandboxState::kRunning;
  status_.reason.clear();
  state_changed_.notify_all();
}

void Lifecycle::end_run(SandboxState state, std::string reason, bool is_rebooting) {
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
    pending_crash_.reset();
    records_working_set_ = false;
    status_.state = state;
    status_.reason = std::move(reason);
    is_rebooting_ = is_rebooting;
    status_.run = usage ? usage : status_.run;
    state_changed_.notify_all();
  }
  volume_locks_.clear();
  close_idle_streams();
  if (usage && hooks_.after_run) {
    hooks_.after_run(*usage);
  }
}

void Lifecycle::require_not_stopped() const {
  if (stopping_.stop_requested()) {
    fail_stopped();
  }
}

void Lifecycle::require_alive() {
  require_not_stopped();
  end_run_if_crashed();
  if (status_.state != SandboxState::kCrashed) {
    return;
  }
  if (is_rebooting_) {
    fail(ErrorCode::kSandboxCrashed,
         "sandbox {} has rebooted, which ended its processes. It comes back by itself, with the "
         "files that it had synced",
         id_);
  }
  const bool has_save = manifest_.saved_by_itself && manifest_.machine;
  fail(ErrorCode::kSandboxCrashed,
       "sandbox {0} has crashed: {1}. `hutch wake {0}` boots it with the files that it had "
       "synced{2}",
       id_, status_.reason,
       has_save ? ", and with --last-save returns it to its last pause, fork or snapshot" : "");
}

std::chrono::nanoseconds Lifecycle::date_offset() {
  return std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();
}

bool Lifecycle::has_date_stepped() const {
  return monitor_ && std::chrono::abs(date_offset() - guests_date_offset_) > kSmallestDateStep;
}

void Lifecycle::tend(const std::stop_token& stop) {
  const auto state_lock = state_change_.take(stop);
  tend_now(stop);
  keep_working_set();
}

void Lifecycle::tend_now(const std::stop_token& stop) {
  end_run_if_crashed();
  reread_damaged_manifest();
  finish_reboot(stop);
  if (!has_date_stepped()) {
    return;
  }
  const std::chrono::nanoseconds offset = date_offset();
  try {
    GuestControl(monitor_->connect_to_agent()).set_date(Clock::now() + kDateTimeout);
  } catch (const Error& error) {
    home_->options().log(LogLevel::kWarning, "guest_date_not_set",
                         {{"sandbox", id_}, {"error", error.what()}});
  }
  const std::lock_guard lock(mutex_);
  guests_date_offset_ = offset;
}

bool Lifecycle::is_stalled() const {
  const std::lock_guard lock(mutex_);
  return monitor_ && monitor_->process().is_stalled();
}

std::unique_lock<FifoMutex> Lifecycle::take_turn(const std::stop_token& stop) {
  std::unique_lock state_lock = state_change_.take(stop);
  require_not_stopped();
  return state_lock;
}

std::unique_lock<FifoMutex> Lifecycle::take_turn_to_wake(const std::stop_token& stop) {
  const uint64_t failed_before = failed_wakes_;
  std::unique_lock state_lock = take_turn(stop);
  if (failed_wakes_ != failed_before && !monitor_) {
    std::rethrow_exception(wake_failure_);
  }
  return state_lock;
}

GuestLink::Call Lifecycle::begin_call(const std::stop_token& stop) {
  const auto state_lock = take_turn_to_wake(stop);
  tend_now(stop);
  return Activity::track_call(activity_);
}

Fd Lifecycle::connect(IfPaused if_paused, const std::stop_token& stop) {
  std::unique_lock state_lock =
      if_paused == IfPaused::kWake ? take_turn_to_wake(stop) : take_turn(stop);
  require_alive();
  while (status_.state == SandboxState::kPaused && if_paused == IfPaused::kWait) {
    if (hooks_.before_waiting) {
      hooks_.before_waiting();
    }
    std::unique_lock lock(mutex_);
    state_lock.unlock();
    state_changed_.wait(lock, stop, [&] { return status_.state != SandboxState::kPaused; });
    lock.unlock();
    state_lock = take_turn(stop);
    require_alive();
  }
  if (status_.state == SandboxState::kPaused) {
    wake_now(WakeMode::kResume, stop);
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
