#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/io.h"
#include "hutch/shape.h"
#include "service/fleet/tenant.h"

namespace hutch {

struct FleetParts;

enum class Resource : uint8_t {
  kSandboxes,
  // These two are of running sandboxes alone.
  kCpus,
  kMemory,
  // These two are measured, so a tenant can be found past them.
  kStoredBytes,
  kMonthlySpending,
};

// In the order of Resource, as the API and the database have them.
inline constexpr auto kResourceNames = std::to_array<std::string_view>(
    {"sandboxes", "cpus", "memory", "storedBytes", "monthlySpending"});

// A double is exact up to 8 PiB.
using Amounts = std::map<Resource, double>;

inline Amounts amounts_of_run(const Shape& shape, uint32_t count = 1) {
  return {{Resource::kCpus, count * shape.cpus},
          {Resource::kMemory, static_cast<double>(count * shape.memory)}};
}

struct QuotaReport {
  Tenant tenant;
  Amounts limits;
  Amounts used;
};

// What each tenant may have, and has. Safe from many threads.
class Quotas {
 public:
  // Amounts that count as a tenant's for as long as this lives. It is for one thread at a time.
  class Claim {
   public:
    Claim(Quotas& quotas, Tenant tenant) : quotas_(&quotas), tenant_(std::move(tenant)) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { set({}); }

    double of(Resource resource) const;
    // Refuses as Quotas::check() does, or adds the amounts. Keep a claim on stored bytes until the
    // ledger has them.
    void add(const Amounts& amounts);
    // For what is in use already, and cannot be refused. These two never wait.
    void set(const Amounts& amounts);
    // Adds the amounts, and takes them off `from` in the same moment, as far as that has them.
    void take(Claim& from, const Amounts& amounts);

   private:
    // Hold the Quotas' mutex_.
    void change(Resource resource, double by);

    Quotas* quotas_;
    Tenant tenant_;
    Amounts amounts_;
  };

  explicit Quotas(FleetParts& parts);

  // An empty limit is removed. What the tenant has beyond a lower limit stays.
  void set(const Tenant& tenant, const std::map<Resource, std::optional<double>>& limits);
  QuotaReport report(const Tenant& tenant);
  // Those that have a limit or a claim.
  std::vector<Tenant> tenants() const;

  // Throws kQuotaExceeded if the amounts do not fit, or if the tenant is past a measured limit.
  void check(const Tenant& tenant, const Amounts& amounts = {}) {
    Claim(*this, tenant).add(amounts);
  }

  // These two never wait.
  bool has_measured_limit(const Tenant& tenant) const;
  bool is_past_measured_limit(const Tenant& tenant) const;
  // Brings the measured amounts up to date. Call it about once a second.
  void measure();

 private:
  struct Account {
    Amounts limits;
    Amounts claimed;
    Amounts measured;
    // Held from a measurement of the storage until a claim has been decided by it.
    std::shared_ptr<std::mutex> storage_mutex = std::make_shared<std::mutex>();
    Deadline next_measurement = {};

    bool is_past(Resource resource) const;
  };

  Account account_of(const Tenant& tenant) const;
  double measure_storage(const Tenant& tenant);
  double measure_spending(const Tenant& tenant);
  [[noreturn]] void refuse(const Tenant& tenant, Resource resource, double limit, double used,
                           double wanted) const;

  FleetParts& parts_;
  // Guards the accounts. No other lock is taken under it.
  mutable std::mutex mutex_;
  std::map<Tenant, Account> accounts_;
};

}  // namespace hutch
