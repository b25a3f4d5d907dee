#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "service/fleet/tenant.h"
#include "service/fleet/times.h"

namespace hutch {

using Labels = std::map<std::string, std::string>;

// The retention of a sandbox without a name, which nobody could ask for once its id is forgotten.
inline constexpr std::chrono::days kKeepUnnamed{30};

// When the fleet pauses a sandbox or deletes it, unasked.
struct Policy {
  // Zero turns the idle pause off.
  std::chrono::seconds idle_pause{60};
  // How long it is kept once it no longer runs. Without this, until it is stopped.
  std::optional<std::chrono::days> keep;
  // In dollars, over its whole life.
  std::optional<double> spending_cap;

  bool operator==(const Policy&) const = default;
};

// When a lease ends, a sandbox with a name pauses and any other stops.
struct Lease {
  std::chrono::seconds term{};
  ServiceTime ends;

  bool operator==(const Lease&) const = default;
};

enum class PauseReason { kIdle, kRequested, kLeaseEnded, kSpendingCap, kShutdown, kHostMemory };

// For example "spending_cap".
std::string_view pause_reason_name(PauseReason reason);
std::optional<PauseReason> parse_pause_reason(std::string_view name);

// What the fleet knows of a sandbox, beyond what the Sandbox knows itself.
struct SandboxRecord {
  std::string id;
  // Grows with each sandbox made, and orders the listings.
  int64_t serial = 0;
  Tenant tenant;
  std::optional<std::string> name;
  Labels labels;
  Policy policy;
  std::optional<Lease> lease;
  std::optional<std::string> forked_from;
  Time created;
  // Retention counts from here.
  ServiceTime last_active;
  // It means something only while the sandbox is paused.
  PauseReason pause_reason = PauseReason::kIdle;

  // When retention deletes it if it does not run again. A lease keeps it for as long as it lasts.
  std::optional<ServiceTime> kept_until() const;

  bool operator==(const SandboxRecord&) const = default;
};

}  // namespace hutch
