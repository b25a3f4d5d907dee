#include "service/fleet/quotas.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "sandbox/labels.h"
#include "sandbox/store/image_catalog.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

using enum Resource;

// A measurement reads each of the month's charges, so a busy tenant's are rarer.
constexpr int kRestPerMeasurement = 20;

struct Wording {
  std::string_view noun;
  std::string_view remedy;
};

// In the order of Resource.
constexpr auto kWordings = std::to_array<Wording>({
    {"sandboxes", "stop a sandbox, or "},
    {"vCPUs for running sandboxes", "pause or stop a sandbox, or "},
    {"of memory for running sandboxes", "pause or stop a sandbox, or "},
    {"stored", "delete a sandbox, a snapshot, a volume or an image, or "},
    {"of spending in a month", ""},
});

std::string_view name_of(Resource resource) {
  return kResourceNames.at(static_cast<size_t>(resource));
}

double amount_of(const Amounts& amounts, Resource resource) {
  const auto found = amounts.find(resource);
  return found == amounts.end() ? 0 : found->second;
}

std::string format_amount(Resource resource, double amount) {
  if (resource == kMemory || resource == kStoredBytes) {
    return format_size(static_cast<uint64_t>(amount));
  }
  return resource == kMonthlySpending ? fmt::format("${:.6g}", amount) : fmt::format("{}", amount);
}

Time start_of_month(Time date) {
  const std::chrono::year_month_day day(std::chrono::floor<std::chrono::days>(date));
  return std::chrono::sys_days(day.year() / day.month() / 1);
}

// A layer that several of the images have counts once.
uint64_t size_of_images(const Store& store, const Tenant& tenant) {
  std::set<std::string> seen;
  uint64_t size = 0;
  for (ImageRecord& record : ImageCatalog(store).list(tenant.name)) {
    record.layers.push_back(record.image);
    record.layers.insert(record.layers.end(), record.image_layers.begin(),
                         record.image_layers.end());
    for (const StoredFile& file : record.layers) {
      size += seen.insert(file.name).second ? file.size : 0;
    }
  }
  return size;
}

}  // namespace

bool Quotas::Account::is_past(Resource resource) const {
  if (!limits.contains(resource) || !measured.contains(resource)) {
    return false;
  }
  // A tenant that has spent exactly its limit would be past it after a moment's run.
  return resource == kMonthlySpending ? measured.at(resource) >= limits.at(resource)
                                      : measured.at(resource) > limits.at(resource);
}

Quotas::Quotas(FleetParts& parts) : parts_(parts) {
  parts.database.query(
      "SELECT owner, resource, amount, intact FROM checked_quotas", {}, [&](Row& row) {
        Account& account = accounts_[{row.text()}];
        const auto* const name = std::ranges::find(kResourceNames, row.text());
        account.limits[static_cast<Resource>(name - kResourceNames.begin())] = row.number();
      });
}

void Quotas::set(const Tenant& tenant, const std::map<Resource, std::optional<double>>& limits) {
  check_name("a tenant's name", tenant.name);
  EventDetails details{{"quota", tenant.name}};
  Amounts stored;
  parts_.database.transaction([&] {
    stored = account_of(tenant).limits;
    for (const auto& [resource, limit] : limits) {
      parts_.database.execute("DELETE FROM quotas WHERE owner = ? AND resource = ?",
                              {tenant.name, name_of(resource)});
      stored.erase(resource);
      if (limit) {
        parts_.database.execute("INSERT INTO quotas (owner, resource, amount) VALUES (?, ?, ?)",
                                {tenant.name, name_of(resource), *limit});
        stored[resource] = *limit;
      }
      details.emplace(name_of(resource), limit ? format_amount(resource, *limit) : "none");
    }
    const std::scoped_lock lock(mutex_);
    accounts_[tenant].limits = stored;
    accounts_[tenant].measured.clear();
  });
  parts_.events.record(EventType::kChanged, {.tenant = tenant, .details = std::move(details)});
  // A limit restricts the tenant, so damage to the write-ahead log must not be able to undo it.
  parts_.database.checkpoint();
}

QuotaReport Quotas::report(const Tenant& tenant) {
  Account account = account_of(tenant);
  account.claimed[kStoredBytes] = measure_storage(tenant);
  account.claimed[kMonthlySpending] = measure_spending(tenant);
  account.claimed.insert({{kSandboxes, 0}, {kCpus, 0}, {kMemory, 0}});
  return {tenant, std::move(account.limits), std::move(account.claimed)};
}

std::vector<Tenant> Quotas::tenants() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Tenant> tenants;
  for (const auto& [tenant, account] : accounts_) {
    if (!account.limits.empty() || amount_of(account.claimed, kSandboxes) > 0) {
      tenants.push_back(tenant);
    }
  }
  return tenants;
}

double Quotas::Claim::of(Resource resource) const {
  return amount_of(amounts_, resource);
}

void Quotas::Claim::add(const Amounts& amounts) {
  const Account before = quotas_->account_of(tenant_);
  std::unique_lock storage_lock(*before.storage_mutex, std::defer_lock);
  double stored = 0;
  if (before.limits.contains(kStoredBytes)) {
    storage_lock.lock();
    // The claims are read before the ledger, so that bytes on their way there count at least once.
    stored = amount_of(quotas_->account_of(tenant_).claimed, kStoredBytes);
    stored += quotas_->measure_storage(tenant_);
  }
  if (before.limits.contains(kMonthlySpending) && !before.measured.contains(kMonthlySpending)) {
    quotas_->measure_spending(tenant_);
  }

  std::unique_lock lock(quotas_->mutex_);
  const Account& account = quotas_->accounts_[tenant_];
  Amounts used = account.claimed;
  used[kStoredBytes] = stored;
  used[kMonthlySpending] = amount_of(account.measured, kMonthlySpending);
  for (const auto& [resource, limit] : Amounts(account.limits)) {
    const double wanted = amount_of(amounts, resource);
    if (account.is_past(resource) || (wanted > 0 && used[resource] + wanted > limit)) {
      lock.unlock();
      quotas_->refuse(tenant_, resource, limit, used[resource], wanted);
    }
  }
  for (const auto& [resource, amount] : amounts) {
    change(resource, amount);
  }
}

void Quotas::Claim::set(const Amounts& amounts) {
  const std::scoped_lock lock(quotas_->mutex_);
  for (const auto& [resource, amount] : Amounts(amounts_)) {
    change(resource, -amount);
  }
  for (const auto& [resource, amount] : amounts) {
    change(resource, amount);
  }
}

void Quotas::Claim::take(Claim& from, const Amounts& amounts) {
  const std::scoped_lock lock(quotas_->mutex_);
  for (const auto& [resource, amount] : amounts) {
    from.change(resource, -std::min(amount, from.of(resource)));
    change(resource, amount);
  }
}

void Quotas::Claim::change(Resource resource, double by) {
  amounts_[resource] += by;
  quotas_->accounts_[tenant_].claimed[resource] += by;
}

void Quotas::refuse(const Tenant& tenant, Resource resource, double limit, double used,
                    double wanted) const {
  const auto& [noun, remedy] = kWordings.at(static_cast<size_t>(resource));
  const std::string reason = fmt::format(
      "the tenant {} has a quota of {} {} ({}), and is at {}{}: {}ask the administrator to raise "
      "the quota",
      quote_name(tenant.name), format_amount(resource, limit), noun, name_of(resource),
      format_amount(resource, used),
      wanted > 0 ? fmt::format(", so {} more cannot be had", format_amount(resource, wanted)) : "",
      remedy);
  parts_.events.record(EventType::kRefused, {.tenant = tenant, .details = {{"reason", reason}}});
  throw Error(ErrorCode::kQuotaExceeded, reason);
}

bool Quotas::has_measured_limit(const Tenant& tenant) const {
  const std::scoped_lock lock(mutex_);
  const auto found = accounts_.find(tenant);
  return found != accounts_.end() && (found->second.limits.contains(kStoredBytes) ||
                                      found->second.limits.contains(kMonthlySpending));
}

bool Quotas::is_past_measured_limit(const Tenant& tenant) const {
  const std::scoped_lock lock(mutex_);
  const auto found = accounts_.find(tenant);
  return found != accounts_.end() &&
         (found->second.is_past(kStoredBytes) || found->second.is_past(kMonthlySpending));
}

void Quotas::measure() {
  for (const Tenant& tenant : tenants()) {
    const Account account = account_of(tenant);
    const Deadline began = parts_.host_clock.now();
    if (!has_measured_limit(tenant) || began < account.next_measurement) {
      continue;
    }
    if (account.limits.contains(kStoredBytes)) {
      const std::scoped_lock storage_lock(*account.storage_mutex);
      measure_storage(tenant);
    }
    if (account.limits.contains(kMonthlySpending)) {
      measure_spending(tenant);
    }
    const Deadline ended = parts_.host_clock.now();
    const std::scoped_lock lock(mutex_);
    accounts_[tenant].next_measurement = ended + kRestPerMeasurement * (ended - began);
  }
}

Quotas::Account Quotas::account_of(const Tenant& tenant) const {
  const std::scoped_lock lock(mutex_);
  const auto found = accounts_.find(tenant);
  return found == accounts_.end() ? Account() : found->second;
}

double Quotas::measure_storage(const Tenant& tenant) {
  const auto bytes = static_cast<double>(parts_.ledger.stored_bytes(tenant) +
                                         size_of_images(parts_.home->impl().store(), tenant));
  const std::scoped_lock lock(mutex_);
  return accounts_[tenant].measured[kStoredBytes] = bytes;
}

double Quotas::measure_spending(const Tenant& tenant) {
  const Instant now = parts_.clock.instant();
  const Usage usage =
      parts_.ledger.total({.tenant = tenant, .since = start_of_month(now.date)}, now);
  const std::scoped_lock lock(mutex_);
  return accounts_[tenant].measured[kMonthlySpending] = price(usage, parts_.rates).total();
}

}  // namespace hutch
