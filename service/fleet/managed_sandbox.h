#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "hutch/log.h"
#include "hutch/sandbox.h"
#include "service/fleet/requests.h"
#include "service/fleet/volume_locks.h"

namespace hutch {

struct FleetParts;

// What the fleet does to a sandbox unasked.
enum class Task {
  kEndLease,
  kExpire,
  kEnforceCap,
  kPauseIfIdle,
  kMeter,
  kCompact,
  kStoreRecord,
  kTend
};

// A sandbox in a Fleet, which must outlive it. Safe from many threads.
class ManagedSandbox {
 public:
  // A client's call. While it lasts the client has not gone, so neither the lease nor retention
  // ends.
  class Use {
   public:
    explicit Use(ManagedSandbox& managed) : managed_(managed) { ++managed_.uses_; }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    ManagedSandbox& managed_;
  };

  // Makes a member of a sandbox whose record is in the database, and puts it on the registry.
  static std::shared_ptr<ManagedSandbox> enrol(FleetParts& parts, const SandboxRecord& record,
                                               std::shared_ptr<Sandbox> sandbox,
                                               VolumeLocks::Claim volumes);
  ManagedSandbox(FleetParts& parts, SandboxRecord record, std::shared_ptr<Sandbox> sandbox,
                 VolumeLocks::Claim volumes);

  const std::string& id() const { return id_; }
  const Tenant& tenant() const { return tenant_; }

  // It neither wakes the sandbox nor counts as use.
  SandboxInfo info() const;

  // For processes(), files(), link(), footprint(), wake() and verify(). Pause and stop it here.
  Sandbox& sandbox() const { return *sandbox_; }

  void update(const UpdateRequest& request);

  // Makes the lease last for `term` from now at least, by default the term it has. Throws
  // kConflict if there is no lease, so that a late renewal cannot undo a pause that ended it.
  LeaseInfo extend_lease(std::optional<std::chrono::seconds> term);

  // Ends the lease too, and starts retention. If it fails, the lease goes on.
  void pause();

  // Ends it, deletes its state, and frees its name and volumes.
  void stop();

  // What the sandbox has lost by a crash or a reboot, to the first caller that asks after each.
  std::optional<std::string> take_news_of_loss();

  // The rest is for the fleet's own use.

  SandboxRecord record() const;
  bool has_labels(const Labels& labels) const;
  // Like extend_lease(), but starts a lease if there is none.
  void take_lease(std::chrono::seconds term);
  void pause_for(PauseReason reason);
  // `memory` is what it holds now.
  void pause_for_memory(uint64_t memory);
  std::optional<ServiceTime> waits_for_memory_since() const;
  // Does nothing unless it was paused for memory.
  void wake_if_room();
  // Throws kSpendingCapReached.
  void require_budget() const;
  void note_new_layers();
  // Brings the ledger up to date.
  void meter();
  // Writes what the database could not take earlier.
  void store_record();

  // This is quick, and waits for no change of state.
  std::vector<Task> due_tasks();
  // Does nothing if the task is no longer due.
  void perform(Task task);

 private:
  using Edit = std::function<void(SandboxRecord&)>;

  // Changes the record in the database and here, or throws and changes nothing.
  void change(const Edit& edit);
  // For what has happened whether or not the database can take it.
  void note(const Edit& edit);
  void pause_in_turn(PauseReason reason);
  uint64_t memory_to_wake() const;
  void wait_for_admission();
  void require_alive() const;
  void report(std::string_view event, const std::string& reason = "",
              LogLevel level = LogLevel::kInfo) const;

  void before_wake();
  void after_run(const RunUsage& run);
  bool has_reached_cap(const std::optional<RunUsage>& run) const;
  void end_lease();
  bool stop_if(bool (ManagedSandbox::*is_due)() const);

  // Under the mutex.
  void store(SandboxRecord record);
  void record_run(const RunUsage& run);
  ServiceTime end_of(const Lease& lease) const;
  LeaseInfo describe(const Lease& lease) const;
  bool lease_has_ended() const;
  bool has_expired() const;

  FleetParts& parts_;
  const std::string id_;
  const Tenant tenant_;
  const Shape shape_;
  VolumeLocks::Claim volumes_;

  // Held through a pause, so that its reason is its own. It is taken before the mutex below.
  std::mutex pause_mutex_;

  mutable std::mutex mutex_;
  SandboxRecord record_;
  // What the database has, and whether that is up to date.
  SandboxRecord stored_;
  bool is_stored_ = true;
  // During a pause by hand. The database then has no lease, which after a crash could stop the
  // paused sandbox. The record keeps it, for its client to renew in case the pause fails.
  bool is_ending_lease_ = false;
  uint64_t memory_at_pause_ = 0;
  std::string told_loss_;
  // From here on it does not wake, and its record does not change.
  bool stopping_ = false;
  network::Traffic recorded_traffic_;

  // Not under the mutex, so that no call waits for the database.
  std::atomic<int> uses_ = 0;
  // Or when this service took it up, before which no client could renew its lease.
  std::atomic<ServiceTime> last_use_;

  // These two end the wait of a call that would wake it, and holds its turn meanwhile.
  std::atomic<bool> is_admitted_ = false;
  std::atomic<bool> is_asked_to_stop_ = false;

  std::atomic<bool> needs_metering_ = true;
  std::atomic<bool> needs_compaction_ = true;
  // The housekeeper's thread alone uses this.
  SandboxState last_seen_ = SandboxState::kRunning;

  // Last, since its hooks use all the above.
  std::shared_ptr<Sandbox> sandbox_;
};

}  // namespace hutch
