#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "service/fleet/record.h"
#include "service/fleet/requests.h"

namespace hutch {

class ManagedSandbox;

// The fleet's sandboxes by id, name, tenant, label and age. The registry is in memory, so that no
// call to a sandbox waits for the database.
//
// A sandbox is either watched or resting. The housekeeper looks at each watched one every second.
// One that is not running and has nothing due rests, and costs no time until it changes or its
// alarm comes.
class Registry {
 public:
  using Sandboxes = std::vector<std::shared_ptr<ManagedSandbox>>;

  // The sandbox is watched at first.
  void add(const SandboxRecord& record, const std::shared_ptr<ManagedSandbox>& managed);
  void update_labels(const SandboxRecord& record);
  void remove(const SandboxRecord& record);

  // Null if the tenant sees no such sandbox. An id takes precedence over a name.
  std::shared_ptr<ManagedSandbox> find(const Tenant& tenant, std::string_view name_or_id) const;
  // Each tenant's sandbox of that name.
  Sandboxes namesakes(const std::string& name) const;
  SandboxPage list(const Tenant& tenant, const ListQuery& query) const;
  // Of one tenant, or of all. Oldest first.
  Sandboxes all(const std::optional<Tenant>& tenant = std::nullopt) const;
  size_t count(const std::optional<Tenant>& tenant) const;

  void watch(int64_t serial);
  // Does nothing if the sandbox has changed since it was reviewed.
  void rest(int64_t serial, SandboxState state, std::optional<ServiceTime> alarm);
  // Watches the sandboxes whose alarms have come.
  void ring_alarms(ServiceTime now);

  struct Census {
    // Every running sandbox is among these.
    Sandboxes watched;
    size_t resting_paused = 0;
    size_t resting_crashed = 0;
  };
  Census census() const;

 private:
  using Serials = std::set<int64_t>;
  // By a term: a tenant's name, or a label, with a letter in front that says which.
  using Index = std::map<std::string, Serials>;

  struct Entry {
    std::shared_ptr<ManagedSandbox> managed;
    std::vector<Index::iterator> terms = {};
    std::optional<ServiceTime> alarm = {};
  };

  std::shared_ptr<ManagedSandbox> next_candidate(const std::vector<std::string>& terms,
                                                 const ListQuery& query, int64_t& serial) const;
  // Hold mutex_ for these.
  void index(const SandboxRecord& record, Entry& entry);
  void unindex(int64_t serial, Entry& entry);
  void begin_watch(int64_t serial, Entry& entry);
  Sandboxes sandboxes_of(const Serials& serials) const;

  // Guards all below. No other lock is taken under it.
  mutable std::mutex mutex_;
  std::map<int64_t, Entry> by_serial_;
  std::map<std::string, std::shared_ptr<ManagedSandbox>, std::less<>> by_id_;
  std::map<std::pair<Tenant, std::string>, std::shared_ptr<ManagedSandbox>> by_name_;
  Index index_;
  Serials watched_;
  // The watched ones, and those that rest crashed.
  Serials maybe_unpaused_;
  std::set<std::pair<ServiceTime, int64_t>> alarms_;
};

}  // namespace hutch
