// The part of Node that deals with what killed jobs have left on this machine.

#include <sys/file.h>

#include "base/fail.h"
#include "base/file_lock.h"
#include "sandbox/home_impl.h"
#include "service/cluster/node.h"

namespace hutch::cluster {

// The file names the holder and the job whose files are in the sandbox's folder.
Path Node::holder_file(const std::string& id) const {
  return home_->impl().store().root() / "holders" / id;
}

bool Node::has_files_of_holder(const std::string& id, const Record& record) const {
  const Path file = holder_file(id);
  return file_exists(file) && read_file(file) == record.job + " " + record.holder;
}

void Node::claim_files() const {
  const Path file = holder_file(sandbox_.id());
  make_private_directories(file.parent_path());
  replace_file(file, job() + " " + lease_.holder(), Durability::kSynced);
}

// Nomad restarts a killed job on the same node, where its files are newer than the record's save.
std::optional<Manifest> Node::salvage_leftover() const try {
  Store& store = home_->impl().store();
  const RunFolder folder(store.existing_path_of(Store::Kind::kSandbox, sandbox_.id()));
  // Waits for the last holder's process, which may still be exiting.
  const FileLock ended(folder.path(), LOCK_EX);
  const SandboxFiles files(store, sandbox_.id());
  const Manifest last = folder.read_manifest();
  return push(files.has_run(last) ? files.newest_disk(last) : last);
} catch (const Error& error) {
  if (error.code() != ErrorCode::kSnapshotDamaged && error.code() != ErrorCode::kSandboxNotFound &&
      error.code() != ErrorCode::kFileNotFound) {
    throw;
  }
  log(LogLevel::kWarning, "files_not_salvaged", error.what());
  return std::nullopt;
}

void Node::recover_leftover(Record& record) {
  claim_files();
  const FileLock hold = home_->impl().store().hold();
  std::optional<Manifest> newest = salvage_leftover();
  if (!newest) {
    return;
  }
  // The record's settings are the right ones: a change is written there before it is acknowledged.
  newest->network = record.manifest.network;
  // Calls that were in flight at the last save have since finished or failed.
  newest->saved_by_itself = false;
  const std::string loss =
      describe_loss(fmt::format("its job on {} was killed", options_.node_name));
  publish(*newest, [&](Record& salvaged) {
    salvaged.loss = loss;
    record = salvaged;
  });
}

void Node::clear_leftovers() const {
  const FileLock alone(home_->impl().store().root(), LOCK_EX);
  for (const std::string& id : home_->sandbox_ids()) {
    try {
      if (id == sandbox_.id()) {
        const FileLock ended(home_->impl().store().path_of(Store::Kind::kSandbox, id), LOCK_EX);
      }
      SandboxFiles leftover(home_->impl().store(), id);
      leftover.lock();
      if (id == sandbox_.id() || !has_files_of_holder(id, records_.find(id).value_or(Record()))) {
        remove_file(holder_file(id));
        leftover.remove();
      }
    } catch (const Error&) {
      continue;  // Another job is using it, or has just deleted it.
    }
  }
}

}  // namespace hutch::cluster
