// The part of Lifecycle that changes a sandbox's shape.

#include "base/fail.h"
#include "base/size.h"
#include "sandbox/guest/control.h"
#include "sandbox/home_impl.h"
#include "sandbox/image_name.h"
#include "sandbox/lifecycle/lifecycle.h"

namespace hutch {
namespace {

// A guest may have most of its memory to write to a slow disk.
constexpr auto kWholeSyncTimeout = std::chrono::minutes(10);

}  // namespace

void Lifecycle::resize(const Shape& wanted, const std::stop_token& stop) {
  const auto save_lock = saving_.take(stop);
  const auto state_lock = take_turn(stop);
  tend_now(stop);
  const Shape present = manifest_.shape;
  if (wanted.image != normal_image_name(present.image)) {
    fail(ErrorCode::kInvalidArgument, "a sandbox keeps its image, which is {}", present.image);
  }
  Shape shape = wanted;
  shape.image = present.image;
  if (shape.disk < present.disk) {
    fail(ErrorCode::kInvalidArgument, "a disk cannot shrink, from {} to {}",
         format_size(present.disk), format_size(shape.disk));
  }
  if (shape == present) {
    return;
  }
  const bool keeps_machine = shape.cpus == present.cpus && shape.memory == present.memory;
  if (keeps_machine && status_.state != SandboxState::kCrashed) {
    grow_disk(shape.disk, stop);
  } else {
    reboot_as(shape, stop);
  }
}

// A scratch file's layout follows from the disk's size, so the size changes only while there is no
// such file. A restored guest grows its file system, as one from a template does.
void Lifecycle::grow_disk(uint64_t size, const std::stop_token& stop) {
  const bool was_running = status_.state == SandboxState::kRunning;
  if (was_running) {
    pause_now(PauseMode::kSynced, stop);
  }
  const FileLock hold = home_->impl().store().hold();
  Manifest next = manifest_;
  next.shape.disk = size;
  const Commit commit = files_.update(next);
  set_manifest(commit.manifest);
  commit.require_durable();
  if (was_running) {
    resume_or_boot(WakeMode::kResume, {});
  }
}

void Lifecycle::reboot_as(const Shape& shape, const std::stop_token& stop) {
  const bool is_running = status_.state == SandboxState::kRunning;
  const std::shared_ptr<void> admission = is_running ? nullptr : admit_wake(hooks_, stop);
  // A paused guest may have files in its memory alone, since a pause does not wait long for a sync.
  if (status_.state == SandboxState::kPaused && manifest_.machine) {
    resume_or_boot(WakeMode::kResume, stop);
  }
  const bool has_guest = monitor_ != nullptr;
  if (has_guest) {
    try {
      GuestControl(monitor_->connect_to_agent(), stop).sync(Clock::now() + kWholeSyncTimeout);
    } catch (const Error& error) {
      fail(error.code(), "sandbox {} was not resized, since it did not sync its files: {}", id_,
           error.what());
    }
    keep_console();
    release_volumes();
    const std::shared_ptr<Monitor> monitor = monitor_;
    // status() keeps showing the sandbox as running meanwhile.
    end_run(SandboxState::kRunning);
    monitor->process().has_ended(Clock::now() + kMonitorExitTimeout);
  }
  ++incarnation_;
  try {
    const FileLock hold = home_->impl().store().hold();
    Manifest next = files_.newest_disk(manifest_);
    next.shape = shape;
    start_and_commit([&](const auto& start) { return files_.replace(next, start); }, {});
  } catch (...) {
    if (has_guest && !monitor_) {
      end_run(SandboxState::kCrashed, "a resize did not finish");
    }
    throw;
  }
}

}  // namespace hutch
