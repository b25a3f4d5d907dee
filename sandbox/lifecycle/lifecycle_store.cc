// The part of Lifecycle that looks after a sandbox's stored files.

#include "base/fail.h"
#include "base/size.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/lifecycle.h"
#include "sandbox/store/compaction.h"
#include "vmm/working_set.h"

namespace hutch {
namespace {

// A pause merges no more than this, and leaves the rest to compact().
constexpr uint64_t kLargestMergeInPause = 256 * kMiB;

StoredFile store_working_set(Store& store, Monitor& monitor, std::chrono::seconds timeout) {
  Draft draft = store.draft();
  monitor.record_working_set([&](Bytes bytes) { draft.write(bytes); }, timeout);
  // A file that no monitor can read would fail every later start.
  vmm::read_working_set(draft.flush());
  StoredFile working_set = draft.commit();
  store.sync();
  return working_set;
}

}  // namespace

void Lifecycle::verify(const std::stop_token& stop) {
  Store& store = home_->impl().store();
  const FileLock hold = store.hold();
  store.verify_all(RunFolder(store.existing_path_of(Store::Kind::kSandbox, id_)).read_manifest(),
                   stop);
}

void Lifecycle::compact(const std::stop_token& stop) {
  Store& store = home_->impl().store();
  const FileLock hold = store.hold();
  if (status().state == SandboxState::kStopped) {
    return;
  }
  const Compaction compaction(manifest(), [&](const std::vector<StoredFile>& stack) {
    return stack.size() > kCompactionDepth ? merge_top(store, stack, kCompactionDepth, stop)
                                           : drop_hidden(store, stack, UINT64_MAX, stop);
  });
  if (compaction.empty()) {
    return;
  }
  // A merge keeps the contents, so the generation stays, and a running monitor need not be told.
  const std::lock_guard state_lock(state_change_);
  if (status_.state != SandboxState::kStopped) {
    const Commit commit = files_.update(compaction.applied_to(manifest_));
    set_manifest(commit.manifest);
    commit.require_durable();
  }
}

void Lifecycle::set_scope(const std::string& scope) {
  edit_manifest([&](Manifest& manifest) { manifest.scope = scope; }, {});
}

void Lifecycle::set_labels(const Labels& labels, const std::stop_token& stop) {
  edit_manifest([&](Manifest& manifest) { manifest.identity.labels = labels; }, stop);
}

void Lifecycle::edit_manifest(const std::function<void(Manifest&)>& edit,
                              const std::stop_token& stop) {
  const auto state_lock = take_turn(stop);
  reread_damaged_manifest();
  const FileLock hold = home_->impl().store().hold();
  Manifest next = manifest_;
  edit(next);
  const Commit commit = files_.update(next);
  set_manifest(commit.manifest);
  commit.require_durable();
}

void Lifecycle::drop_hidden_blocks() try {
  const Compaction compaction(manifest_, [&](const std::vector<StoredFile>& stack) {
    return drop_hidden(home_->impl().store(), stack, kLargestMergeInPause);
  });
  if (!compaction.empty()) {
    set_manifest(files_.update(compaction.applied_to(manifest_)).manifest);
  }
} catch (const Error& error) {
  home_->options().log(LogLevel::kWarning, "layers_not_merged",
                       {{"sandbox", id_}, {"error", error.what()}});
}

bool Lifecycle::has_working_set_to_keep() const {
  return records_working_set_ && activity_->has_served_call();
}

void Lifecycle::keep_working_set(std::chrono::seconds timeout) try {
  if (!has_working_set_to_keep() || !manifest_.machine) {
    return;
  }
  {
    const std::lock_guard lock(mutex_);
    records_working_set_ = false;
  }
  Store& store = home_->impl().store();
  const FileLock hold = store.hold();
  Manifest next = manifest_;
  const StoredFile working_set = store_working_set(store, *monitor_, timeout);
  next.machine.value().own_working_set = working_set;
  set_manifest(files_.update(next).manifest);
  if (!next.snapshot_id.empty()) {
    store.add_working_set(next.snapshot_id, working_set);
  }
} catch (const Error& error) {
  if (error.code() != ErrorCode::kSnapshotNotFound) {
    home_->options().log(LogLevel::kWarning, "working_set_not_kept",
                         {{"sandbox", id_}, {"error", error.what()}});
  }
}

}  // namespace hutch
