#include "service/fleet/name_locks.h"

namespace hutch {

NameLocks::Lock::Lock(NameLocks& locks, const Tenant& tenant,
                      const std::optional<std::string>& name)
    : locks_(locks) {
  if (!name) {
    return;
  }
  Key key(tenant, *name);
  std::unique_lock lock(locks_.mutex_);
  locks_.released_.wait(lock, [&] { return !locks_.held_.contains(key); });
  locks_.held_.insert(key);
  key_ = std::move(key);
}

NameLocks::Lock::~Lock() {
  if (key_) {
    const std::scoped_lock lock(locks_.mutex_);
    locks_.held_.erase(*key_);
    locks_.released_.notify_all();
  }
}

}  // namespace hutch
