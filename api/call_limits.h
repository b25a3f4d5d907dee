#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/fair_share.h"
#include "base/io.h"
#include "base/size.h"
#include "service/fleet/tenant.h"

namespace hutch::api {

// Bounds the calls that are under way, each of which has a thread, and gives each tenant a fair
// share of them. Safe from many threads, and nothing in it waits.
class CallLimits {
 public:
  // The call counts until the last copy of this is destroyed.
  using Permit = std::shared_ptr<void>;

  static constexpr size_t kCalls = 16384;
  static constexpr size_t kUrgentCalls = 1024;
  // For the JSON of requests and replies. Files and streams go through small buffers.
  static constexpr size_t kJsonBytes = kGiB;

  explicit CallLimits(FairShare& descriptors, size_t calls = kCalls,
                      size_t urgent_calls = kUrgentCalls)
      : descriptors_(descriptors), calls_(calls), urgent_calls_(urgent_calls) {}

  // A tenant's share is shared out again among its kinds of call, so that visitors to its previews
  // cannot shut it out of the API. Throws kTooManyRequests.
  [[nodiscard]] Permit admit(const Tenant& tenant, const std::string& kind);
  // For stops and renewals, which have threads of their own. Null if the call must wait.
  [[nodiscard]] Permit try_admit_urgent(const Tenant& tenant, std::string_view route);

  // For a body that is yet to be read. Throws kTooManyRequests.
  [[nodiscard]] FairShare::Claim claim_json(const Tenant& tenant, size_t bytes);
  // For one that is in memory already. While a tenant has too much, its new calls are refused.
  [[nodiscard]] FairShare::Claim count_json(const Tenant& tenant, size_t bytes);

  // How long to hold back the next refusal to this client. A client that is refused now and then is
  // told at once. One that floods is slowed down, and so cannot keep the CPUs busy.
  std::chrono::milliseconds delay_refusal(const std::string& client, Deadline now = Clock::now());

 private:
  FairShare& descriptors_;
  FairShare calls_;
  FairShare urgent_calls_;
  FairShare json_bytes_{kJsonBytes};

  // Guards next_refusal_, which has an entry for each tenant that was ever refused.
  std::mutex mutex_;
  std::map<std::string, Deadline> next_refusal_;
};

}  // namespace hutch::api
