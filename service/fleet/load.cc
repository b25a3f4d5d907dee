#include "service/fleet/load.h"

#include <algorithm>

#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

// Over less time, a sandbox's use of the CPU is mostly noise.
constexpr std::chrono::seconds kShortestSampleInterval(1);
constexpr size_t kHistorySize = std::chrono::hours(1) / LoadMeter::kInterval;

// Between two samples of a run.
Load load_between(const RunUsage& earlier, const RunUsage& later, uint64_t memory,
                  const Rates& rates) {
  const Usage usage = usage_of_run({.duration = later.duration - earlier.duration,
                                    .cpu_time = later.cpu_time - earlier.cpu_time},
                                   memory);
  if (usage.running_seconds <= 0) {
    return {.running = 1};
  }
  return {.running = 1,
          .cpu_percent = 100 * usage.cpu_seconds / usage.running_seconds,
          .dollars_per_hour = price(usage, rates).total() * 3600 / usage.running_seconds};
}

}  // namespace

Load& Load::operator+=(const Load& other) {
  running += other.running;
  cpu_percent += other.cpu_percent;
  memory += other.memory;
  dollars_per_hour += other.dollars_per_hour;
  return *this;
}

void LoadMeter::sample() {
  const Deadline now = parts_.host_clock.now();
  const bool is_too_soon = sampled_ && now - *sampled_ < kShortestSampleInterval;
  std::map<std::string, SandboxLoad> samples;
  for (const std::shared_ptr<ManagedSandbox>& managed : parts_.registry.census().watched) {
    const SandboxStatus status = managed->sandbox().status();
    if (status.state != SandboxState::kRunning || !status.run) {
      continue;
    }
    const auto earlier = latest_.find(managed->id());
    const bool is_same_run =
        earlier != latest_.end() && earlier->second.run.run_id == status.run->run_id;
    if (is_same_run && is_too_soon) {
      samples.insert(*earlier);
      continue;
    }
    SandboxLoad line{managed->id(),    managed->name(), managed->tenant(),
                     managed->shape(), *status.run,     status.stored_bytes};
    line.load = load_between(is_same_run ? earlier->second.run : RunUsage(), line.run,
                             line.shape.memory, parts_.rates);
    line.load.memory = managed->sandbox().footprint().private_memory;
    samples.emplace(managed->id(), std::move(line));
  }
  latest_ = std::move(samples);
  sampled_ = is_too_soon ? sampled_ : now;
}

void LoadMeter::record() {
  const std::scoped_lock lock(mutex_);
  sample();
  auto& [time, loads] = history_.emplace_back();
  time = parts_.host_clock.date();
  for (const auto& [id, line] : latest_) {
    loads[line.tenant] += line.load;
  }
  if (history_.size() > kHistorySize) {
    history_.pop_front();
  }
}

std::vector<SandboxLoad> LoadMeter::running(const std::optional<Tenant>& tenant) {
  const std::scoped_lock lock(mutex_);
  sample();
  std::vector<SandboxLoad> lines;
  for (const auto& [id, line] : latest_) {
    if (!tenant || line.tenant == *tenant) {
      lines.push_back(line);
    }
  }
  std::ranges::stable_sort(lines, std::greater(),
                           [](const SandboxLoad& line) { return line.load.cpu_percent; });
  return lines;
}

std::vector<Load> LoadMeter::history(const std::optional<Tenant>& tenant) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Load> points;
  for (const auto& [time, loads] : history_) {
    Load& point = points.emplace_back(Load{.time = time});
    for (const auto& [owner, load] : loads) {
      point += !tenant || owner == *tenant ? load : Load();
    }
  }
  return points;
}

}  // namespace hutch
