#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "service/fleet/record.h"

namespace hutch {

// The sandboxes that recovery has yet to put in the registry, though the service is serving. Their
// clients must not be told that they are gone. Safe from many threads.
class Reopening {
 public:
  void add(const SandboxRecord& record) {
    const std::scoped_lock lock(mutex_);
    records_.emplace(record.id, record);
  }

  void remove(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    records_.erase(id);
  }

  // Throws kBusy for such a sandbox. Call it before looking in the registry.
  void require_open(const Tenant& tenant, std::string_view name_or_id) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, record] : records_) {
      if (id == name_or_id ? tenant.sees(record.tenant)
                           : record.tenant == tenant && record.name == name_or_id) {
        fail(ErrorCode::kBusy,
             "the service has restarted, and sandbox {} has yet to answer it: try again", id);
      }
    }
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, SandboxRecord> records_;
};

}  // namespace hutch
