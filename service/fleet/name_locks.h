#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "service/fleet/tenant.h"

namespace hutch {

// A lock for each name of each tenant. Its holder can check that the name is free and then create
// something under that name, however long that takes, without delaying other names.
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
