#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "hutch/sandbox_types.h"
#include "service/fleet/policy.h"
#include "service/fleet/tenant.h"
#include "service/fleet/times.h"

namespace hutch {

// When a lease ends, a sandbox with a name pauses and any other stops, unless its Policy differs.
struct Lease {
  std::chrono::seconds term{};
  ServiceTime ends;

  bool operator==(const Lease&) const = default;
};

enum class PauseReason {
  kIdle,
  kRequested,
  kLeaseEnded,
  kSpendingCap,
  kShutdown,
  kHostMemory,
  kQuota
};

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
  // Meaningful only while the sandbox is paused.
  PauseReason pause_reason = PauseReason::kIdle;

  // When the sandbox is deleted, unless it runs again. Empty while it has a lease, or if it has no
  // retention.
  std::optional<ServiceTime> kept_until() const;

  // Whether, if it is paused, only a wake that is asked for makes it run.
  bool needs_explicit_wake() const {
    return !policy.auto_wake &&
           (pause_reason == PauseReason::kRequested || pause_reason == PauseReason::kLeaseEnded);
  }

  bool operator==(const SandboxRecord&) const = default;
};

}  // namespace hutch
