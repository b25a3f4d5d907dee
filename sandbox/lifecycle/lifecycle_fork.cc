// The part of Lifecycle that saves a sandbox which is to run on, for a fork or a snapshot.

#include <future>

#include "base/fail.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/guest_layers.h"
#include "sandbox/lifecycle/lifecycle.h"
#include "sandbox/lifecycle/volumes.h"

namespace hutch {
namespace {

// Each save that fails leaves the guest with one more scratch file, until a save succeeds.
constexpr size_t kMaxScratches = 16;

}  // namespace

Manifest Lifecycle::save(const std::stop_token& stop) {
  UnsyncedFiles unsynced(home_->impl().store());
  return save_and_run_on(unsynced, SaveSteps(), stop);
}

void Lifecycle::fork(const StartCopies& start_copies, const std::stop_token& stop) {
  UnsyncedFiles unsynced(home_->impl().store());
  std::future<void> copies;
  const auto start = [&](const Manifest& saved) {
    copies = std::async(std::launch::async, start_copies, saved, ForkParent{*this, &unsynced});
  };
  save_and_run_on(unsynced, {.on_written = start}, stop);
  copies.get();
}

Manifest Lifecycle::save_and_run_on(UnsyncedFiles& unsynced, const SaveSteps& steps,
                                    const std::stop_token& stop) {
  const auto save_lock = saving_.take(stop);
  std::unique_lock state_lock = take_turn(stop);
  tend_now(stop);
  require_alive();
  const bool must_restart =
      monitor_ &&
      (!monitor_->can_capture() || folder_.scratches(manifest_.generation).size() >= kMaxScratches);
  if (must_restart) {
    pause_now(PauseMode::kSynced, stop);
  }
  if (status_.state == SandboxState::kPaused) {
    Manifest saved = folder_.read_manifest();
    if (steps.while_volumes_are_still) {
      steps.while_volumes_are_still();
    }
    steps.on_written(saved);
    if (must_restart) {
      wake_now(WakeMode::kResume, {});
    }
    return saved;
  }

  keep_working_set();
  ask_guest_to_sync(stop);
  Store& store = home_->impl().store();
  const std::shared_ptr<Monitor> monitor = monitor_;
  try {
    if (steps.while_volumes_are_still && has_writable_volume(manifest_)) {
      catch_up();
      monitor->freeze();  // Until the capture.
      steps.while_volumes_are_still();
    }
    Captured captured = capture();
    state_lock.unlock();
    const FrozenMachine machine = FrozenMachine::of(*captured.copy, captured.base.shape);
    Manifest saved = save_machine(store, machine, captured.base, captured.sealed, unsynced, stop);
    steps.on_written(saved);
    captured.copy.reset();
    sync_volumes(store, saved);
    unsynced.sync();
    state_lock.lock();
    if (monitor_ != monitor) {
      fail(ErrorCode::kSandboxCrashed, "its run has ended");
    }
    commit_capture(captured, saved);
    return saved;
  } catch (...) {
    if (!state_lock) {
      state_lock.lock();
    }
    fail_to_save(std::current_exception(), *monitor);
  }
}

Lifecycle::Captured Lifecycle::capture() {
  catch_up();
  std::unique_ptr<Capture> copy;
  OpenScratches sealed = files_.seal_scratch(manifest_, [&](const Fd& next_scratch) {
    copy = monitor_->capture(manifest_.shape.memory, next_scratch);
  });
  return {std::move(copy), manifest_, std::move(sealed)};
}

void Lifecycle::commit_capture(const Captured& captured, Manifest saved) {
  // The network's settings and the labels may have changed during the save.
  saved.identity = manifest_.identity;
  saved.network = manifest_.network;
  const Commit commit = files_.commit_under_guest(saved, captured.sealed);
  note_save(commit.manifest);
  commit.require_durable();
  folder_.tidy(manifest_.generation);
  try {
    catch_up();
  } catch (const Error& error) {
    // The guest runs on with its sealed scratch files, and the next save tries again.
    home_->options().log(LogLevel::kWarning, "monitor_not_rebased",
                         {{"sandbox", id_}, {"error", error.what()}});
  }
}

void Lifecycle::catch_up() {
  if (monitor_->generation() != manifest_.generation) {
    // After the rebase, the guest's flushes no longer cover the sealed scratch files.
    folder_.sync_commit();
    const GuestLayers layers(*home_, manifest_);
    monitor_->rebase(manifest_.generation,
                     {.memory_layers = layers.memory(), .disk_layers = layers.disk()});
  }
}

}  // namespace hutch
