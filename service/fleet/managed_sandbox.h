#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "base/fair_share.h"
#include "hutch/log.h"
#include "hutch/sandbox.h"
#include "service/fleet/event.h"
#include "service/fleet/quotas.h"
#include "service/fleet/redaction.h"
#include "service/fleet/requests.h"
#include "service/fleet/volume_locks.h"

namespace hutch {

struct FleetParts;

// What the housekeeper does to a sandbox in the background.
enum class HousekeepingTask {
  kEndLease,
  // Stop a sandbox whose retention is over.
  kExpire,
  kEnforceCap,
  kEnforceQuota,
  kPauseIfIdle,
  kMeter,
  kCompact,
  kStoreRecord,
  // See Sandbox::tend().
  kTend,
};

// A Sandbox with what the fleet adds to it: its record, lease, metering and volume locks. The Fleet
// must outlive it. Safe from many threads.
//
// Locks are taken in this order: resize_mutex_, pause_mutex_, the Sandbox's own lock, mutex_, the
// Database's. The Sandbox calls its hooks under its own lock, so never call the Sandbox while
// holding mutex_.
class ManagedSandbox {
 public:
  // Marks a client's call as in flight. The client is evidently still there, so neither the
  // retention nor a lease that is not strict ends while a Use lives.
  class Use {
   public:
    explicit Use(ManagedSandbox& managed) : managed_(managed) { ++managed_.uses_; }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    ManagedSandbox& managed_;
  };

  // Wraps a sandbox whose record is already in the database, and adds it to the registry. Its part
  // of the tenant's quota is taken over from `admitted`.
  static std::shared_ptr<ManagedSandbox> add_to_fleet(FleetParts& parts,
                                                      const SandboxRecord& record,
                                                      std::shared_ptr<Sandbox> sandbox,
                                                      VolumeLocks::Claim volumes,
                                                      Quotas::Claim& admitted);
  ManagedSandbox(FleetParts& parts, SandboxRecord record, std::shared_ptr<Sandbox> sandbox,
                 VolumeLocks::Claim volumes, Quotas::Claim& admitted);

  const std::string& id() const { return id_; }
  const std::optional<std::string>& name() const { return name_; }
  const Tenant& tenant() const { return tenant_; }
  Shape shape() const;

  // This neither wakes the sandbox nor counts as a Use.
  SandboxInfo info() const;

  // For processes(), files(), footprint() and the like. To pause, wake or stop the sandbox, use
  // the methods below, which keep the record right.
  Sandbox& sandbox() const { return *sandbox_; }

  void update(const UpdateRequest& request);
  // See Sandbox::change_network().
  void change_network(const std::function<void(network::Settings&)>& edit);
  // See Sandbox::resize().
  void resize(const ShapeRequest& request, const std::stop_token& stop);

  // Adds an event about this sandbox to the fleet's. The values of the sandbox's variables are left
  // out of it, and those of `variables` too.
  void record_event(EventType type, EventDetails details = {},
                    std::vector<HiddenValue> variables = {}) const;

  // Makes the lease last for at least `term` from now, by default its present term. Throws
  // kConflict if there is no lease, so that a late renewal cannot undo a pause that ended the
  // lease.
  LeaseInfo extend_lease(std::optional<std::chrono::seconds> term);

  // A pause that a client asked for. It also ends the lease, and starts the retention. If the pause
  // fails, the lease goes on.
  void pause();

  // A wake that a client asked for.
  void wake(WakeMode mode, const std::stop_token& stop);
  // While the result is held, any wake counts as one that was asked for.
  [[nodiscard]] std::shared_ptr<void> allow_wake();

  // Like extend_lease(), but starts a lease if there is none.
  void take_lease(std::chrono::seconds term);
  // Does now what the housekeeper would do within a second, if the lease has ended.
  void end_lease_if_due();

  // Ends the sandbox, deletes its state, and frees its name and volumes.
  void stop() { stop_for("requested"); }

  // What the sandbox lost in its last crash or reboot. Only the first caller after each gets it.
  std::optional<std::string> take_unreported_loss();

  // The rest is for the fleet's own use.

  SandboxRecord record() const;
  bool has_labels(const Labels& labels) const;
  // It cancels a resize that is under way, which a guest could draw out.
  void pause_for(PauseReason reason);
  // No resize is under way while the result is held.
  [[nodiscard]] std::shared_lock<std::shared_mutex> keep_shape() {
    return std::shared_lock(resize_mutex_);
  }
  // While the result is held, the end of a run gives back none of the tenant's quota, so that the
  // run which follows at once is sure to have it.
  [[nodiscard]] std::shared_ptr<void> keep_quota();
  // `memory` is the sandbox's private memory now, which is what it will ask for in order to wake.
  void pause_for_memory(uint64_t memory);
  // Empty unless the sandbox was paused because the host was short of memory.
  std::optional<ServiceTime> waits_for_memory_since() const;
  // Does nothing unless the sandbox is waiting for memory.
  void wake_if_memory_allows();
  // Throws kSpendingCapReached.
  void require_under_cap() const;
  // Makes metering and compaction due.
  void note_new_layers();
  // Brings the ledger up to date.
  void meter();
  // Writes the record, if an earlier write of it failed.
  void store_record();

  // For the housekeeper's thread alone. This is quick, and waits for no change of state.
  // It lets the sandbox rest if it can: see Registry.
  std::vector<HousekeepingTask> review();
  bool has_changed() const { return has_changed_; }
  // Does nothing if the task is no longer due.
  void perform(HousekeepingTask task);

 private:
  using Edit = std::function<void(SandboxRecord&)>;

  // Changes the record in the database and in memory, or throws and changes neither.
  void edit_record(const Edit& edit);
  // For what has happened whether or not it can be stored. Changes the record in memory, and leaves
  // a failed write to HousekeepingTask::kStoreRecord.
  void edit_record_best_effort(const Edit& edit);
  void stop_for(std::string_view reason);
  // Hold pause_mutex_.
  void pause_locked(PauseReason reason);
  void set_aside_memory_to_wake() const;
  // Returns false at once unless the sandbox was paused for memory.
  bool wait_for_memory(const std::stop_token& stop);
  // Has the housekeeper look at the sandbox again. Call it after the change.
  void note_change();
  void meter_volumes();
  void require_alive() const;
  void log_event(std::string_view event, const std::string& reason = "",
                 LogLevel level = LogLevel::kInfo) const;

  void note_pause(PauseReason reason) const;
  void note_command(const Command& command) const;
  void note_denial(const network::Denial& denial);
  void note_crash(const SandboxStatus& status);

  void require_caller_may_wake() const;
  std::shared_ptr<void> before_wake(const std::stop_token& stop);
  void after_run(const RunUsage& run);
  bool has_reached_cap(const std::optional<RunUsage>& run) const;
  void record_usage(const SandboxStatus& status);
  void stop_if(bool (ManagedSandbox::*is_due)() const, std::string_view reason);

  // Hold mutex_ for these.
  void store(SandboxRecord record);
  void record_run(const RunUsage& run);
  ServiceTime end_of(const Lease& lease) const;
  LeaseInfo lease_info(const Lease& lease) const;
  bool lease_has_ended() const;
  bool has_expired() const;
  std::optional<ServiceTime> next_alarm() const;
  // What a run in that shape takes, beyond the quota that the sandbox has.
  Amounts quota_to_run(const Shape& shape) const;
  // Claims, or gives back, the descriptors and the quota that a run takes.
  void count_run(bool is_running);

  FleetParts& parts_;
  const std::string id_;
  const int64_t serial_;
  const std::optional<std::string> name_;
  const Tenant tenant_;
  const std::map<std::string, std::string> environment_;
  VolumeLocks::Claim volumes_;
  FairShare::Claim descriptors_;

  std::shared_mutex resize_mutex_;
  // Held through a pause, so that a concurrent pause cannot overwrite the recorded reason.
  // A resize holds it too.
  std::mutex pause_mutex_;

  // Guards the members from here to recorded_traffic_.
  mutable std::mutex mutex_;
  SandboxRecord record_;
  Shape shape_;
  Quotas::Claim quota_;
  Quotas::Claim run_quota_;
  int quota_keepers_ = 0;
  // Fired by a pause_for() that waits for pause_mutex_, and replaced once that has it.
  std::stop_source pause_is_due_;
  // The record as the database has it, and whether the last write succeeded.
  SandboxRecord stored_;
  bool is_stored_ = true;
  // True during pause(). The record is then stored without its lease: if the service crashed, that
  // lease could run out and stop the paused sandbox. record_ keeps the lease, so that the client
  // can go on renewing it in case the pause fails.
  bool is_ending_lease_ = false;
  // Set while a pause waits or works. The sandbox may still be waking when the pause is asked for.
  std::optional<PauseReason> pausing_for_;
  FairShare::Claim run_descriptors_;
  uint64_t memory_at_pause_ = 0;
  std::string reported_loss_;
  // Once this is set, the sandbox does not wake, and its record does not change.
  bool stopping_ = false;
  network::Traffic recorded_traffic_;

  // These are atomics, so that a Use never waits for a thread that holds mutex_ while it writes to
  // the database.
  std::atomic<int> uses_ = 0;
  // When the last Use ended. At first it is when this service opened the sandbox, since no client
  // could renew the lease before that.
  std::atomic<ServiceTime> last_use_;

  // A call that waits for memory holds the Sandbox's lock, so a wake or a stop cannot get past it.
  // Each sets one of these two first, to end the wait.
  std::atomic<bool> is_admitted_ = false;
  std::stop_source asked_to_stop_;
  std::atomic<bool> is_waking_ = false;
  std::atomic<int> allowed_wakes_ = 0;
  // Since the last review().
  std::atomic<bool> has_changed_ = false;

  std::atomic<bool> needs_metering_ = true;
  std::atomic<bool> needs_compaction_ = true;
  // The housekeeper's thread alone uses these two.
  std::optional<SandboxState> last_seen_state_;
  std::string last_seen_loss_;
  // Only note_denial() uses these two, and its calls never overlap.
  Deadline denials_counted_until_;
  size_t denials_counted_ = 0;

  // Last, so that it is destroyed first: its hooks use the members above.
  std::shared_ptr<Sandbox> sandbox_;
};

}  // namespace hutch
