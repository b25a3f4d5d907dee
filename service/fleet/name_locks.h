#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "service/fleet/tenant.h"

namespace hutch {

// Lets one thread at a time see whether a name is taken and then take it, however long that
// lasts, while other names go ahead.
class NameLocks {
  using Key = std::pair<Tenant, std::string>;

 public:
  class Lock {
   public:
    // Without a name it locks nothing.
    Lock(NameLocks& locks, const Tenant& tenant, const std::optional<std::string>& name);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    NameLocks& locks_;
    std::optional<Key> key_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  std::set<Key> held_;
};

}  // namespace hutch
