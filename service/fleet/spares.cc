#include "service/fleet/spares.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.h"
#include "sandbox/image_name.h"
#include "sandbox/lifecycle/network.h"

namespace hutch {
namespace {

// A refill would compete for the CPU with the first command of the sandbox that was just taken.
constexpr auto kRefillDelay = std::chrono::seconds(1);
constexpr auto kUnusedTimeout = std::chrono::minutes(10);

}  // namespace

Spares::Spares(std::shared_ptr<Home> home, Admission& admission, uint32_t limit,
               const HostClock& clock)
    : home_(std::move(home)), admission_(admission), limit_(limit), clock_(clock) {}

std::shared_ptr<Sandbox> Spares::take(const Tenant& tenant, const SandboxOptions& options,
                                      uint32_t count) {
  if (!options.volumes.empty() || options.cold_boot) {
    fail(ErrorCode::kInvalidArgument, "a sandbox with volumes or a cold boot cannot have spares");
  }
  if (options.network) {
    // A secret that a spare was given may have been deleted since.
    check_network(*home_, *options.network);
  }
  while (std::shared_ptr<Sandbox> spare = pop_ready(tenant, options, count)) {
    if (spare->status().state == SandboxState::kRunning) {
      spare->begin_use();
      return spare;
    }
    spare->stop();
  }
  return nullptr;
}

std::shared_ptr<Sandbox> Spares::pop_ready(const Tenant& tenant, const SandboxOptions& options,
                                           uint32_t count) {
  const std::scoped_lock lock(mutex_);
  auto pool = std::ranges::find_if(pools_, [&](const Pool& each) {
    return each.tenant == tenant && each.options == options && !each.is_stale;
  });
  if (pool == pools_.end()) {
    if (std::ranges::count(pools_, tenant, &Pool::tenant) >= limit_) {
      return nullptr;
    }
    pool = pools_.insert(pools_.end(), {.tenant = tenant, .options = options});
  }
  const Deadline now = clock_.now();
  pool->wanted = count;
  pool->expires_at = now + kUnusedTimeout;
  if (pool->ready.empty()) {
    return nullptr;
  }
  pool->refill_at = now + kRefillDelay;
  std::shared_ptr<Sandbox> spare = std::move(pool->ready.front());
  pool->ready.pop_front();
  --size_;
  return spare;
}

void Spares::maintain() {
  stop_expired(clock_.now());
  std::shared_ptr<Sandbox> surplus;
  while (Pool* const pool = find_pool_to_refill(surplus)) {
    try {
      if (surplus) {
        std::exchange(surplus, nullptr)->stop();
      }
      const Admission::Ticket ticket(admission_, 1);
      std::shared_ptr<Sandbox> spare = Sandbox::create(home_, pool->options);
      const std::scoped_lock lock(mutex_);
      pool->ready.push_back(std::move(spare));
      ++size_;
    } catch (const Error&) {
      // Let the pool expire. The next create with these options either meets the same failure and
      // reports it, or starts a new pool.
      const std::scoped_lock lock(mutex_);
      pool->expires_at = {};
      return;
    }
  }
}

Spares::Pool* Spares::find_pool_to_refill(std::shared_ptr<Sandbox>& surplus) {
  const std::scoped_lock lock(mutex_);
  std::map<Tenant, size_t> spares_of;
  for (const Pool& pool : pools_) {
    spares_of[pool.tenant] += pool.ready.size();
  }
  Pool* poorest = nullptr;
  Pool* richest = nullptr;
  for (Pool& pool : pools_) {
    const size_t spares = spares_of[pool.tenant];
    const bool wants_more = pool.ready.size() < pool.wanted && pool.refill_at <= clock_.now();
    if (wants_more && (poorest == nullptr || spares < spares_of[poorest->tenant])) {
      poorest = &pool;
    }
    if (!pool.ready.empty() && (richest == nullptr || spares > spares_of[richest->tenant])) {
      richest = &pool;
    }
  }
  if (poorest == nullptr || size_ < limit_) {
    return poorest;
  }
  if (richest == nullptr || spares_of[richest->tenant] <= spares_of[poorest->tenant] + 1) {
    return nullptr;
  }
  surplus = std::move(richest->ready.back());
  richest->ready.pop_back();
  --size_;
  return poorest;
}

void Spares::stop_expired(Deadline now) {
  std::vector<std::shared_ptr<Sandbox>> unwanted;
  {
    const std::scoped_lock lock(mutex_);
    pools_.remove_if([&](const Pool& pool) {
      if (pool.expires_at > now) {
        return false;
      }
      unwanted.insert(unwanted.end(), pool.ready.begin(), pool.ready.end());
      return true;
    });
    size_ -= unwanted.size();
  }
  for (const std::shared_ptr<Sandbox>& spare : unwanted) {
    spare->stop();
  }
}

void Spares::clear() {
  stop_expired(kNoDeadline);
}

void Spares::expire_image(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  for (Pool& pool : pools_) {
    if (!pool.options.snapshot_id && image_key(pool.options.shape.image) == key) {
      pool.expires_at = {};
      pool.is_stale = true;
    }
  }
}

size_t Spares::size() const {
  const std::scoped_lock lock(mutex_);
  return size_;
}

}  // namespace hutch
