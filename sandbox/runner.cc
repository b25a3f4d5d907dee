#include "sandbox/runner.h"

#include "base/fail.h"
#include "sandbox/home_impl.h"
#include "sandbox/store/store.h"

namespace hutch {

Runner::Runner(std::shared_ptr<Home> home, std::string id)
    : home_(std::move(home)),
      id_(std::move(id)),
      folder_(home_->impl().store().path_of(Store::Kind::kSandbox, id_)) {}

Manifest Runner::rolled_back(const std::string& snapshot_id) const {
  const Manifest present = manifest();
  Manifest next = home_->impl().store().read_snapshot(snapshot_id);
  if (next.shape != present.shape) {
    fail(ErrorCode::kConflict,
         "snapshot {} has another shape than sandbox {}; create a new sandbox from it instead",
         snapshot_id, id_);
  }
  next.generation = present.generation + 1;
  next.volumes = present.volumes;
  next.environment = present.environment;
  next.user = present.user;
  next.scope = present.scope;
  next.runs_entrypoint = present.runs_entrypoint;
  next.network = present.network;
  next.identity = present.identity;
  next.records_network = false;
  return next;
}

void Runner::set_scope(const std::string& /*scope*/) {
  fail(ErrorCode::kUnsupported,
       "sandbox {} shares pages with other tenants' sandboxes: replace it by one from its snapshot",
       id_);
}

void Runner::set_labels(const Labels& /*labels*/, const std::stop_token& /*stop*/) {
  fail(ErrorCode::kUnsupported, "the labels of sandbox {} are its service's", id_);
}

void Runner::resize(const Shape& /*shape*/, const std::stop_token& /*stop*/) {
  fail(ErrorCode::kUnsupported,
       "sandbox {} is in a cluster, whose scheduler placed it by its size, so it cannot be "
       "resized: create another, and copy its files over",
       id_);
}

void Runner::back_up(Backup& /*backup*/) {
  fail(ErrorCode::kUnsupported, "sandbox {} is in a cluster, whose store has its layers", id_);
}

void Runner::close_idle_streams() const {
  if (const auto connections = connections_.lock()) {
    connections->clear();
  }
}

void Runner::fail_to_wake(const Error& cause, WakeMode mode) const {
  const bool blames_saved_machine =
      cause.code() == ErrorCode::kSnapshotDamaged || cause.code() == ErrorCode::kCpuMismatch;
  const bool cold_may_work = mode == WakeMode::kResume && blames_saved_machine;
  fail(cause.code(), "cannot wake sandbox {}: {}{}", id_, cause.what(),
       cold_may_work ? fmt::format(". `hutch wake --cold {}` boots its disk", id_) : "");
}

void Runner::fail_stopped() const {
  fail(ErrorCode::kSandboxStopped, "sandbox {} has been stopped; create another", id_);
}

void Runner::fail_unplugged() const {
  fail(ErrorCode::kConflict,
       "sandbox {} is unplugged, and has no network. For one that can be turned on later, create "
       "it with the network mode none",
       id_);
}

}  // namespace hutch
