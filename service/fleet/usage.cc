#include "service/fleet/usage.h"

#include <algorithm>

#include "base/size.h"

namespace hutch {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr double kLeastBilledCpus = 1.0 / 20;
constexpr double kSecondsPerHour = 3600;
constexpr double kSecondsPerMonth = 730 * kSecondsPerHour;

}  // namespace

Usage& Usage::operator+=(const Usage& other) {
  runs += other.runs;
  running_seconds += other.running_seconds;
  cpu_seconds += other.cpu_seconds;
  billed_cpu_seconds += other.billed_cpu_seconds;
  memory_gib_seconds += other.memory_gib_seconds;
  storage_gib_seconds += other.storage_gib_seconds;
  stored_bytes += other.stored_bytes;
  bytes_sent += other.bytes_sent;
  bytes_received += other.bytes_received;
  return *this;
}

Usage usage_of_run(const RunUsage& run, uint64_t memory) {
  const double seconds = Seconds(run.duration).count();
  const double cpu_seconds = Seconds(run.cpu_time).count();
  return {
      .runs = 1,
      .running_seconds = seconds,
      .cpu_seconds = cpu_seconds,
      .billed_cpu_seconds = std::max(cpu_seconds, seconds * kLeastBilledCpus),
      .memory_gib_seconds = seconds * static_cast<double>(memory) / kGiB,
  };
}

Cost price(const Usage& usage, const Rates& rates) {
  return {
      .cpu = usage.billed_cpu_seconds / kSecondsPerHour * rates.vcpu_hour,
      .memory = usage.memory_gib_seconds / kSecondsPerHour * rates.memory_gib_hour,
      .storage = usage.storage_gib_seconds / kSecondsPerMonth * rates.storage_gib_month,
  };
}

}  // namespace hutch
