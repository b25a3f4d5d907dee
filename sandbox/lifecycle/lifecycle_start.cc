// The part of Lifecycle that brings a sandbox to run.

#include "base/fail.h"
#include "network/gateway.h"
#include "sandbox/lifecycle/checkpoint.h"
#include "sandbox/lifecycle/lifecycle.h"
#include "sandbox/lifecycle/start.h"
#include "sandbox/lifecycle/volumes.h"
#include "sandbox/monitor/launcher.h"

namespace hutch {
namespace {

namespace fs = std::filesystem;

// Most sandboxes that are made for one command are gone by then.
constexpr auto kDelayOfFolderSync = std::chrono::seconds(1);

// A sync is too slow for the way of a create or a wake, and yet a power cut must find the files.
void sync_soon(Background& background, const RunFolder& folder) {
  background.run_after(kDelayOfFolderSync, [folder] {
    sync_file(open_file(folder.manifest(), O_RDONLY).get());
    sync_directory(folder.path());
    sync_directory(folder.path().parent_path());
  });
}

}  // namespace

void Lifecycle::run(const Manifest& manifest, std::optional<Durability> write_manifest_as) {
  StartedMachine started;
  try {
    started = start_machine(*home_, folder_, manifest, home_->options().monitor_lifetime,
                            open_gateway(manifest), home_->options().tap.get());
    if (write_manifest_as) {
      write_manifest(folder_.manifest(), manifest, *write_manifest_as);
    }
    check(
        ::rename(folder_.starting_scratch().c_str(), folder_.scratch(manifest.generation).c_str()),
        "name the scratch file of sandbox {}", id_);
  } catch (const Error&) {
    if (started.monitor) {
      started.monitor->process().kill();
    }
    disconnect();
    throw;
  }
  sync_soon(home_->launcher().background(), folder_);
  set_manifest(manifest);
  if (const auto connections = connections_.lock()) {
    connections->add(std::move(started.agent_stream));
  }
  begin_run(std::move(started.monitor), started.times);
}

void Lifecycle::start(const Manifest& manifest, const Runner* forked) {
  const std::lock_guard turn(turns_);
  const auto* const parent = dynamic_cast<const Lifecycle*>(forked);
  if (parent != nullptr && manifest.network) {
    std::unique_lock lock(parent->mutex_);
    const std::shared_ptr<network::Gateway> original = parent->gateway_;
    lock.unlock();
    if (original) {
      open_gateway(manifest)->inherit_names(*original);
    }
  }
  make_private_directories(folder_.path());
  try {
    run(manifest, Durability::kCached);
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(folder_.path(), ignored);
    throw;
  }
}

void Lifecycle::wake(WakeMode mode) {
  const std::lock_guard turn(turns_);
  require_not_stopped();
  notice_crash();
  if (status_.state != SandboxState::kRunning) {
    wake_now(mode);
  }
}

void Lifecycle::wake_now(WakeMode mode) {
  if (hooks_.before_wake) {
    hooks_.before_wake();
  }
  try {
    const Fd hold = home_->store().hold();
    const Manifest manifest = manifest_to_wake(mode);
    const bool changed = manifest.generation != manifest_.generation;
    run(manifest, changed ? std::optional(Durability::kSynced) : std::nullopt);
    folder_.tidy(manifest.generation);
  } catch (const Error& error) {
    fail_to_wake(error, mode);
  }
}

Manifest Lifecycle::manifest_to_wake(WakeMode mode) {
  // A cold wake is the way out of damage, so it does not read again what it has already.
  if (mode == WakeMode::kResume || manifest_.disk.empty()) {
    set_manifest(read_manifest(folder_.manifest()));
  }
  Manifest manifest = manifest_;
  const Path scratch = folder_.scratch(manifest.generation);
  const bool crashed = fs::exists(scratch);
  if (mode == WakeMode::kCold || !manifest.machine || (crashed && !manifest.saved_by_itself)) {
    return salvage_disk(home_->store(), std::move(manifest), scratch);
  }
  if (crashed || fs::exists(folder_.starting_scratch())) {
    mark_volumes_stale(manifest);
  }
  return manifest;
}

void Lifecycle::roll_back(const std::string& snapshot_id) {
  const std::lock_guard turn(turns_);
  require_not_stopped();
  notice_crash();
  Store& store = home_->store();
  const Fd hold = store.hold();
  Manifest manifest = rolled_back(snapshot_id);
  // While there is still a way back.
  for (const StoredFile* file : manifest.files()) {
    store.open(*file);
  }
  mark_volumes_stale(manifest);

  const bool was_running = status_.state == SandboxState::kRunning;
  if (was_running) {
    release_volumes();
    // To whoever looks meanwhile, it runs on.
    end_run(SandboxState::kRunning);
  } else if (hooks_.before_wake) {
    hooks_.before_wake();
  }
  try {
    run(manifest, Durability::kSynced);
  } catch (...) {
    if (was_running) {
      end_run(SandboxState::kCrashed, "a rollback did not finish");
    }
    throw;
  }
  folder_.tidy(manifest.generation);
}

void Lifecycle::recover() {
  const std::lock_guard turn(turns_);
  home_->store().existing_path_of(Store::Kind::kSandbox, id_);
  std::unique_ptr<Monitor> monitor = home_->launcher().adopt(folder_);
  try {
    set_manifest(read_manifest(folder_.manifest()));
    if (!fs::exists(folder_.scratch(manifest_.generation))) {
      end_run(SandboxState::kPaused);
    } else if (monitor) {
      catch_up(*monitor);
      reconnect(*monitor);
      begin_run(std::exchange(monitor, nullptr));
    } else {
      end_run(SandboxState::kCrashed,
              read_end_reason(folder_).value_or("its monitor was killed, or its host went down"));
    }
  } catch (const Error& error) {
    // A later Hutch started it. It runs on, for that one to take up again.
    if (monitor && error.code() == ErrorCode::kUnsupported) {
      throw;
    }
    end_run(SandboxState::kCrashed, error.what());
  }
  // One that was not adopted belongs to a start or a pause that the last owner did not finish.
  if (monitor) {
    monitor->process().kill();
  }
}

void Lifecycle::catch_up(Monitor& monitor) {
  const vmm::Status status = monitor.status();
  if (status.generation != manifest_.generation) {
    if (!status.frozen || status.generation + 1 != manifest_.generation) {
      fail(ErrorCode::kSandboxCrashed, "its monitor did not match its saved state, and was ended");
    }
    rebase_machine(home_->store(), monitor, manifest_,
                   make_scratch(folder_.scratch(manifest_.generation)));
  }
  if (status.frozen) {
    monitor.thaw();
  }
  folder_.tidy(manifest_.generation);
}

}  // namespace hutch
