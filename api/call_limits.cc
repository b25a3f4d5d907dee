#include "api/call_limits.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/fail.h"
#include "service/fleet/descriptors.h"

namespace hutch::api {
namespace {

using std::chrono::milliseconds;

// The number of calls bounds these, and a renewal must not be refused for its body.
constexpr size_t kSmallJson = 16 * kKiB;

constexpr milliseconds kRefusalInterval(20);
constexpr int kRefusalBurst = 200;
constexpr milliseconds kLongestRefusalDelay(2000);

}  // namespace

CallLimits::Permit CallLimits::admit(const Tenant& tenant, const std::string& kind) {
  std::ignore = claim_json(tenant, kSmallJson + 1);
  const FairShare::Holder holder{tenant.name, kind};
  std::array claims{calls_.try_claim(holder), descriptors_.try_claim(holder, kDescriptorsPerCall)};
  if (!claims[0] || !claims[1]) {
    fail(ErrorCode::kTooManyRequests,
         "the {} that are under way have your share of the service's {}: try again when some have "
         "ended",
         kind, claims[0] ? "open files (RLIMIT_NOFILE)" : "threads");
  }
  return std::make_shared<decltype(claims)>(std::move(claims));
}

CallLimits::Permit CallLimits::try_admit_urgent(const Tenant& tenant, std::string_view route) {
  FairShare::Claim claim = urgent_calls_.try_claim({tenant.name, std::string(route)});
  return claim ? std::make_shared<FairShare::Claim>(std::move(claim)) : nullptr;
}

FairShare::Claim CallLimits::claim_json(const Tenant& tenant, size_t bytes) {
  if (bytes <= kSmallJson) {
    return {};
  }
  FairShare::Claim claim = json_bytes_.try_claim({tenant.name}, bytes);
  if (!claim) {
    fail(ErrorCode::kTooManyRequests,
         "the JSON of the calls that are under way has your share of the service's memory: try "
         "again when some have ended");
  }
  return claim;
}

FairShare::Claim CallLimits::count_json(const Tenant& tenant, size_t bytes) {
  return bytes <= kSmallJson ? FairShare::Claim()
                             : json_bytes_.claim_regardless({tenant.name}, bytes);
}

// A leaky bucket, kept as the time at which the next refusal is due.
milliseconds CallLimits::delay_refusal(const std::string& client, Deadline now) {
  const std::scoped_lock lock(mutex_);
  Deadline& due = next_refusal_.try_emplace(client, Deadline::min()).first->second;
  due = std::clamp(due + kRefusalInterval, now - kRefusalBurst * kRefusalInterval,
                   now + kLongestRefusalDelay);
  return std::max(std::chrono::ceil<milliseconds>(due - now), milliseconds(0));
}

}  // namespace hutch::api
