#pragma once

#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "service/fleet/managed_sandbox.h"
#include "service/fleet/options.h"
#include "service/fleet/requests.h"
#include "service/fleet/tenant.h"
#include "service/fleet/usage.h"

namespace hutch {

class Backups;
class Events;
class Housekeeper;
class Images;
class Keys;
class LoadMeter;
class Previews;
class Quotas;
class Sessions;
class Snapshots;
class Volumes;
struct FleetParts;

// Throws kInvalidArgument for a request that no fleet would take.
void check_request(const CreateRequest& request);

// The sandboxes of one service, with their tenants, names, leases and usage. In the background the
// fleet pauses, expires and compacts them. Every method blocks, is safe from many threads, and
// throws Error.
class Fleet {
 public:
  // Throws kConflict if another service has the Home.
  explicit Fleet(const FleetOptions& options);
  ~Fleet();

  // Throws kAlreadyExists if the name is taken. Here and below, `stop` ends only a wait in a queue,
  // or a pull.
  std::shared_ptr<ManagedSandbox> create(const Tenant& tenant, const CreateRequest& request,
                                         const std::stop_token& stop = {});

  struct GetOrCreateResult {
    std::shared_ptr<ManagedSandbox> managed;
    bool created = false;
  };
  // The request must have a name. An existing sandbox of that name is not woken and keeps its
  // settings, but takes the request's lease if there is one.
  GetOrCreateResult get_or_create(const Tenant& tenant, const CreateRequest& request,
                                  const std::stop_token& stop = {});

  // Throws kSandboxNotFound, or kBusy while the sandbox is being reopened. It does not wake it.
  std::shared_ptr<ManagedSandbox> find(const Tenant& tenant, std::string_view name_or_id) const;
  // Null where find() would throw. It never waits.
  std::shared_ptr<ManagedSandbox> try_find(const Tenant& tenant, std::string_view name_or_id) const;
  SandboxPage list(const Tenant& tenant, const ListQuery& query) const;
  // Of one tenant, or of all.
  size_t count(const std::optional<Tenant>& tenant) const;

  // Makes all the copies, or throws and leaves none.
  std::vector<std::shared_ptr<ManagedSandbox>> fork(ManagedSandbox& parent,
                                                    const ForkRequest& request,
                                                    const std::stop_token& stop = {});

  UsageReport usage(const Tenant& tenant, const UsageQuery& query) const;

  Images& images() const { return *images_; }
  Snapshots& snapshots() const;
  Volumes& volumes() const;
  Previews& previews() const;
  Sessions& sessions() const;
  Keys& keys() const;
  Quotas& quotas() const;
  Events& events() const;
  LoadMeter& load() const;
  Backups& backups() const;
  Home& home() const;

  // Reports that clients may just have been unable to renew their leases. Every lease then gets a
  // grace period.
  void note_outage() const;
  // The same for one sandbox, if it exists, when a call to it was refused. It never waits.
  void note_refusal(const Tenant& tenant, std::string_view name_or_id) const;

  // How many spare sandboxes are ready.
  size_t spare_count() const;

  // In Prometheus's text format.
  std::string metrics() const;

  // For an open fleet without background threads: does all that is due now, and waits for it.
  void run_housekeeping();

  enum class ShutdownMode {
    kPauseSandboxes,
    // For the next service to adopt.
    kLeaveRunning,
  };
  // Refuses creates and wakes from now on, waits for those under way, and ends the housekeeping.
  // A sandbox that cannot be paused is left running, and once all have been tried this throws.
  void close(ShutdownMode mode);

 private:
  std::shared_ptr<ManagedSandbox> start(const Tenant& tenant, const CreateRequest& request,
                                        const std::stop_token& stop);
  void require_name_free(const Tenant& tenant, const std::string& name) const;
  void close_database();

  std::unique_ptr<FleetParts> parts_;
  std::unique_ptr<Images> images_;
  // Guards housekeeper_, and is held through a close(). It comes before every other lock.
  std::mutex close_mutex_;
  std::unique_ptr<Housekeeper> housekeeper_;
};

}  // namespace hutch
