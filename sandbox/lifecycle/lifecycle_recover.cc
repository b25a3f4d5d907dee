// The part of Lifecycle that recovers a sandbox after its supervisor or its guest has ended.

#include "base/fail.h"
#include "base/timestamp.h"
#include "sandbox/halt_reason.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/lifecycle.h"
#include "sandbox/lifecycle/volumes.h"
#include "sandbox/monitor/launcher.h"

namespace hutch {
namespace {

constexpr const char* kUnknownEnd = "its monitor was killed, or its host went down";

// Whether the host was only short of a resource, so that a later attempt may succeed.
bool is_transient(const Error& error) {
  using enum ErrorCode;
  const ErrorCode code = error.code();
  return code == kNoSpace || code == kOutOfMemory || code == kLimitExceeded || code == kHostFull;
}

}  // namespace

void Lifecycle::recover() {
  const std::lock_guard state_lock(state_change_);
  files_.lock();
  std::unique_ptr<Monitor> monitor = home_->impl().launcher().adopt(folder_);
  const auto end_monitor = [&] {
    if (monitor) {
      monitor->process().kill();
      monitor->process().has_ended(Clock::now() + kMonitorExitTimeout);
    }
  };
  if (files_.is_disposable()) {
    end_monitor();
    files_.remove();
    home_->impl().note_garbage();
    fail(ErrorCode::kSandboxNotFound, "sandbox {} was ephemeral, or its create never finished",
         id_);
  }
  try {
    set_manifest(folder_.read_manifest());
  } catch (const Error& error) {
    // A guest that still runs is left alone, for when the manifest can be read again.
    if (monitor || is_transient(error)) {
      throw;
    }
    end_run(SandboxState::kCrashed, error.what());
    return;
  }

  std::string reason = kUnknownEnd;
  try {
    if (monitor && resynchronize(*monitor)) {
      adopt(std::move(monitor));
      return;
    }
  } catch (const Error& error) {
    // A monitor that was never given a machine answers with kConflict.
    if (error.code() != ErrorCode::kSandboxCrashed && error.code() != ErrorCode::kConflict) {
      throw;
    }
    reason = error.what();
  }
  // A monitor that was not adopted belongs to a start or a pause that the last supervisor did not
  // finish.
  end_monitor();
  recover_without_monitor(reason);
}

void Lifecycle::recover_without_monitor(const std::string& likely_reason) {
  if (files_.has_run(manifest_)) {
    end_run_as_crashed(read_end_reason(folder_).value_or(likely_reason));
  } else {
    end_run(SandboxState::kPaused);
  }
}

// A manifest that was damaged when the sandbox was opened may since have been put back.
void Lifecycle::reread_damaged_manifest() {
  if (status_.state == SandboxState::kCrashed && manifest_.disk.empty()) {
    set_manifest(folder_.read_manifest());
    recover_without_monitor(kUnknownEnd);
  }
}

bool Lifecycle::resynchronize(Monitor& monitor) {
  const uint64_t generation = manifest_.generation;
  if (!files_.has_run(manifest_) || file_exists(folder_.start_marker(generation)) ||
      file_exists(folder_.start_marker(generation + 1))) {
    return false;
  }
  const vmm::Status status = monitor.status();
  // The last supervisor may have died in a fork or a snapshot, after the commit. The next save then
  // begins by catching up.
  const bool is_behind = status.generation + 1 == generation;
  if (is_behind && status.frozen && !monitor.can_capture()) {
    files_.cancel_run(manifest_);
    return false;
  }
  if (status.generation != generation && !(is_behind && monitor.can_capture())) {
    fail(ErrorCode::kSandboxCrashed, "its monitor did not match its saved state, and was ended");
  }
  if (status.frozen) {
    monitor.thaw();
  }
  return true;
}

void Lifecycle::adopt(std::unique_ptr<Monitor> monitor) {
  for (const AttachedVolume& volume : manifest_.volumes) {
    try {
      volume_locks_.push_back(lock_volume(home_->impl().store(), volume.mount));
    } catch (const Error& error) {
      home_->options().log(LogLevel::kError, "volume_not_locked",
                           {{"sandbox", id_}, {"error", error.what()}});
    }
  }
  reconnect(*monitor);
  // A date offset of zero makes tend() set the guest's date, since the host's date may have stepped
  // while the guest had no supervisor.
  begin_run(std::move(monitor), {}, {});
  folder_.tidy(manifest_.generation);
}

void Lifecycle::show_crash_in_status() {
  if (!monitor_ || pending_crash_ || !monitor_->process().has_ended()) {
    return;
  }
  std::string reason = monitor_->process().end_reason();
  monitor_->process().kill();  // Has the process reaped.
  volume_locks_.clear();
  const std::lock_guard lock(mutex_);
  pending_crash_ = std::move(reason);
}

void Lifecycle::end_run_if_crashed() {
  if (monitor_ && monitor_->process().has_ended()) {
    end_run_as_crashed(monitor_->process().end_reason());
  }
}

void Lifecycle::end_run_as_crashed(std::string reason) {
  const bool has_rebooted = is_guest_reboot(reason);
  ++incarnation_;
  end_run(SandboxState::kCrashed, std::move(reason), has_rebooted);
}

std::string describe_loss(std::string_view cause) {
  return fmt::format(
      "its processes ended before {}, and it has the files that it had synced. The cause: {}",
      format_time(std::chrono::system_clock::now()), cause);
}

void Lifecycle::note_loss(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  status_.loss = describe_loss(reason);
}

void Lifecycle::finish_reboot(const std::stop_token& stop) {
  if (!is_rebooting_) {
    return;
  }
  try {
    wake_now(WakeMode::kCold, stop);
  } catch (const Error& error) {
    // The next call, or tend(), tries again if this caller has left or may not wake the sandbox.
    const bool is_about_caller =
        error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kPermissionDenied;
    if (!monitor_ && !is_transient(error) && !is_about_caller) {
      end_run(SandboxState::kCrashed, error.what());
    }
    throw;
  }
}

void Lifecycle::salvage() {
  const std::lock_guard state_lock(state_change_);
  end_run_if_crashed();
  if (status_.state == SandboxState::kCrashed) {
    salvage_now();
  }
}

void Lifecycle::salvage_now() {
  const FileLock hold = home_->impl().store().hold();
  const Commit commit = files_.salvage(manifest_);
  set_manifest(commit.manifest);
  note_loss(status_.reason);
  keep_console();
  end_run(SandboxState::kPaused);
  folder_.tidy(std::nullopt);
  commit.require_durable();
}

}  // namespace hutch
