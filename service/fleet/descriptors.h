#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "base/fair_share.h"
#include "service/fleet/tenant.h"

namespace hutch {

// How a service divides its limit on open files. The last eighth is for all that is brief, such as
// the layers of a start.
struct DescriptorBudget {
  explicit DescriptorBudget(size_t limit)
      : waiting_connections(std::min<size_t>(limit / 4, 16384)),
        waiting_previews(waiting_connections / 4),
        waiting_e2b(waiting_connections / 4),
        shared(limit - limit / 8 - waiting_connections - waiting_previews - waiting_e2b) {}

  size_t waiting_connections;
  size_t waiting_previews;
  size_t waiting_e2b;
  // Among tenants, and then among each one's sandboxes, calls, previews and traffic.
  size_t shared;
};

// Its folder's lock.
inline constexpr size_t kDescriptorsPerSandbox = 1;
// Its monitor's socket and pidfd, its link's sockets and timers, and idle streams to its agent.
inline constexpr size_t kDescriptorsPerRun = 18;
// Its connection, its stream to the agent, and the eventfd that cancels a wait.
inline constexpr size_t kDescriptorsPerCall = 3;

inline FairShare::Holder sandboxes_of(const Tenant& tenant) {
  return {tenant.name, "sandboxes"};
}

inline constexpr std::string_view kNoDescriptorsForSandboxes =
    "your sandboxes have your share of the service's open files. Pause or stop some, or ask the "
    "administrator to raise the service's limit (RLIMIT_NOFILE)";

}  // namespace hutch
