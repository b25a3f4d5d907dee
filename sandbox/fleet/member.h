#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "sandbox/fleet/requests.h"
#include "sandbox/fleet/volume_locks.h"
#include "sandbox/sandbox.h"

namespace hutch {

struct FleetParts;

// What the fleet does to a sandbox unasked.
enum class Chore { kEndLease, kExpire, kEnforceCap, kPauseIfIdle, kMeter, kCompact };

// A sandbox in a Fleet, which must outlive it. Safe from many threads.
class Member {
 public:
  // Makes a member of a sandbox whose record is in the database, and puts it on the roster.
  static std::shared_ptr<Member> enrol(FleetParts& parts, const SandboxRecord& record,
                                       std::shared_ptr<Sandbox> sandbox,
                                       VolumeLocks::Claim volumes);
  Member(FleetParts& parts, SandboxRecord record, std::shared_ptr<Sandbox> sandbox,
         VolumeLocks::Claim volumes);

  const std::string& id() const { return id_; }
  const Owner& owner() const { return owner_; }

  // It neither wakes the sandbox nor counts as use.
  SandboxInfo info() const;

  // For processes(), files(), link(), footprint(), wake() and verify(). Pause and stop it here.
  Sandbox& sandbox() const { return *sandbox_; }

  void update(const UpdateRequest& request);

  // Makes the lease last for `term` from now at least, by default the term it has. Throws
  // kConflict if there is no lease, so that a late renewal cannot undo a pause that ended it.
  Lease extend_lease(std::optional<std::chrono::seconds> term);

  // Ends the lease too, and starts retention.
  void pause();

  // Ends it, deletes its state, and frees its name and volumes.
  void stop();

  // The rest is for the fleet's own use.

  SandboxRecord record() const;
  bool has_labels(const Labels& labels) const;
  // Like extend_lease(), but starts a lease if there is none.
  void take_lease(std::chrono::seconds term);
  // Gives the holder time to renew, after a stretch in which the service could not be reached.
  void grant_lease_grace(Time now);
  void pause_for(PauseReason reason);
  // Throws kSpendingCapReached.
  void require_budget() const;
  void note_new_layers();
  // Brings the ledger up to date.
  void meter();

  // This is quick, and waits for no change of state.
  std::vector<Chore> due_chores(Time now);
  // Does nothing if the chore is no longer due.
  void perform(Chore chore);

 private:
  using Edit = std::function<void(SandboxRecord&)>;

  // Changes the record in the database and here, or throws and changes nothing.
  SandboxRecord change(const Edit& edit);
  // For what has happened whether or not the database can take it.
  void note(const Edit& edit);
  void require_alive() const;
  void report(std::string_view event, const std::string& reason = "",
              LogLevel level = LogLevel::kInfo) const;

  void before_wake();
  void after_run(const RunUsage& run);
  // Under the mutex.
  void record_run(const RunUsage& run);
  bool has_reached_cap(const std::optional<RunUsage>& run) const;
  void end_lease();
  bool stop_if(const std::function<bool(const SandboxRecord&)>& is_due);

  FleetParts& parts_;
  const std::string id_;
  const Owner owner_;
  const Shape shape_;
  VolumeLocks::Claim volumes_;

  mutable std::mutex mutex_;
  SandboxRecord record_;
  // From here on it does not wake, and its record does not change.
  bool stopping_ = false;
  network::Traffic recorded_traffic_;

  std::atomic<bool> needs_metering_ = true;
  std::atomic<bool> needs_compaction_ = true;
  // The housekeeper's thread alone uses this.
  SandboxState last_seen_ = SandboxState::kRunning;

  // Last, since its hooks use all the above.
  std::shared_ptr<Sandbox> sandbox_;
};

}  // namespace hutch
