#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "service/fleet/record.h"
#include "service/fleet/requests.h"

namespace hutch {

class ManagedSandbox;

// The fleet's sandboxes by id, by name and by age. The registry is in memory, so that no call to a
// sandbox waits for the database.
class Registry {
 public:
  void add(const SandboxRecord& record, const std::shared_ptr<ManagedSandbox>& managed);
  void remove(const SandboxRecord& record);

  // Null if the tenant sees no such sandbox. An id takes precedence over a name.
  std::shared_ptr<ManagedSandbox> find(const Tenant& tenant, std::string_view name_or_id) const;
  SandboxPage list(const Tenant& tenant, const ListQuery& query) const;

  // Oldest first.
  std::vector<std::shared_ptr<ManagedSandbox>> all() const;

 private:
  std::shared_ptr<ManagedSandbox> next_after(int64_t& serial) const;

  // Guards the maps. No other lock is taken under it.
  mutable std::mutex mutex_;
  std::map<int64_t, std::shared_ptr<ManagedSandbox>> by_serial_;
  std::map<std::string, std::shared_ptr<ManagedSandbox>, std::less<>> by_id_;
  std::map<std::pair<Tenant, std::string>, std::shared_ptr<ManagedSandbox>> by_name_;
};

}  // namespace hutch
