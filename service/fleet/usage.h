#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hutch/sandbox_types.h"
#include "service/fleet/record.h"

namespace hutch {

inline constexpr double kMaxRate = 1'000'000;

// In dollars.
struct Rates {
  double vcpu_hour = 0.025;
  double memory_gib_hour = 0.0075;
  // A month is 730 hours.
  double storage_gib_month = 0;
};

// What was used, as the host saw it.
struct Usage {
  int64_t runs = 0;
  double running_seconds = 0;
  double cpu_seconds = 0;
  // For each run, the larger of its CPU use and a twentieth of a vCPU.
  double billed_cpu_seconds = 0;
  // Memory reserved while running.
  double memory_gib_seconds = 0;
  double storage_gib_seconds = 0;
  // What is stored now, whatever period the other figures cover.
  uint64_t stored_bytes = 0;
  // Through the gateway.
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;

  Usage& operator+=(const Usage& other);
};

Usage usage_of_run(const RunUsage& run, uint64_t memory);

// In dollars.
struct Cost {
  double cpu = 0;
  double memory = 0;
  double storage = 0;

  double total() const { return cpu + memory + storage; }
};

Cost price(const Usage& usage, const Rates& rates);

struct UsageQuery {
  // A name or an id. An id still answers after its sandbox has stopped.
  std::optional<std::string> sandbox;
  // The administrator can ask about one tenant.
  std::optional<Tenant> tenant;
  // A run that spans this time counts in proportion.
  Time since;
};

struct SandboxUsage {
  std::string id;
  std::optional<std::string> name;
  Usage usage;
};

struct UsageReport {
  Rates rates;
  // This includes stopped sandboxes, and snapshots and volumes.
  Usage total;
  // The sandboxes that still exist.
  std::vector<SandboxUsage> sandboxes;
};

}  // namespace hutch
