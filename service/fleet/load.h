#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/host_clock.h"
#include "hutch/sandbox_types.h"
#include "service/fleet/tenant.h"

namespace hutch {

struct FleetParts;

// What running sandboxes cost the host at one moment.
struct Load {
  Time time = {};
  size_t running = 0;
  // 100 for each busy CPU.
  double cpu_percent = 0;
  // See SandboxFootprint::private_memory.
  uint64_t memory = 0;
  double dollars_per_hour = 0;

  Load& operator+=(const Load& other);
};

struct SandboxLoad {
  std::string id;
  std::optional<std::string> name;
  Tenant tenant;
  Shape shape;
  RunUsage run;
  uint64_t stored_bytes = 0;
  Load load = {};
};

// Samples the running sandboxes from the host's side, so that none is woken or kept from idling.
// Safe from many threads.
class LoadMeter {
 public:
  static constexpr std::chrono::seconds kInterval{5};

  explicit LoadMeter(FleetParts& parts) : parts_(parts) {}

  // Adds to the history. Call it every kInterval.
  void record();

  // For these two, no tenant stands for all. The busiest come first.
  std::vector<SandboxLoad> running(const std::optional<Tenant>& tenant);
  // The last hour, oldest first.
  std::vector<Load> history(const std::optional<Tenant>& tenant) const;

 private:
  // Hold mutex_.
  void sample();

  FleetParts& parts_;
  // Guards all below. It is held while sandboxes are asked for their status, so it comes before
  // their locks.
  mutable std::mutex mutex_;
  std::map<std::string, SandboxLoad> latest_;
  std::deque<std::pair<Time, std::map<Tenant, Load>>> history_;
  std::optional<Deadline> sampled_;
};

}  // namespace hutch
