#pragma once

#include <deque>
#include <list>
#include <memory>
#include <mutex>

#include "base/io.h"
#include "hutch/sandbox.h"
#include "service/fleet/admission.h"
#include "service/fleet/tenant.h"

namespace hutch {

inline constexpr uint32_t kMaxSpares = 100;

// Spare sandboxes, which are started ahead of the creates that will take them. A spare is an
// ordinary sandbox that has run no command, and goes to one create alone. Tenants that want more
// than the limit get equal shares of it. Safe from many threads.
class Spares {
 public:
  Spares(std::shared_ptr<Home> home, Admission& admission, uint32_t limit, const HostClock& clock);

  // Returns a spare that was made with exactly these options, or null. From now on `count` such
  // spares are kept ready.
  std::shared_ptr<Sandbox> take(const Tenant& tenant, const SandboxOptions& options,
                                uint32_t count);

  // Starts the spares that are missing, and stops those that no create has asked for lately. Only
  // one thread at a time may call maintain() or clear(), since they alone remove pools.
  void maintain();
  void clear();
  // Hands out no more spares of the image with this image_key().
  void expire_image(const std::string& key);

  size_t size() const;

 private:
  // A tenant's spares that have one set of options.
  struct Pool {
    Tenant tenant;
    SandboxOptions options;
    uint32_t wanted = 0;
    Deadline refill_at;
    Deadline expires_at;
    bool is_stale = false;
    std::deque<std::shared_ptr<Sandbox>> ready;
  };

  std::shared_ptr<Sandbox> pop_ready(const Tenant& tenant, const SandboxOptions& options,
                                     uint32_t count);
  void stop_expired(Deadline now);
  // The pool of the tenant with the fewest spares that wants one. At the limit it sets `surplus` to
  // a spare of the tenant with the most, unless that would leave the two no more equal.
  Pool* find_pool_to_refill(std::shared_ptr<Sandbox>& surplus);

  const std::shared_ptr<Home> home_;
  Admission& admission_;
  const uint32_t limit_;
  const HostClock& clock_;

  // Guards all below. It is not held while a sandbox starts or stops.
  mutable std::mutex mutex_;
  std::list<Pool> pools_;
  size_t size_ = 0;
};

}  // namespace hutch
