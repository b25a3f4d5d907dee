#include "service/fleet/memory_guard.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "base/futures.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

// The guard acts if memory, falling at its present rate, would reach the floor within this time.
constexpr auto kLookAhead = 1s;
constexpr std::chrono::milliseconds kShortestInterval = 100ms;
constexpr std::chrono::milliseconds kLongestInterval = 1s;
// Guests together fill memory about this fast at most, so the wider the margin, the rarer the
// checks can be.
constexpr int64_t kFastestFallPerMillisecond = 16 * kMiB;
constexpr uint64_t kNotableGrowth = 8 * kMiB;
// The kernel frees a monitor's memory some time after its pause has returned.
constexpr auto kTimeToFree = 1s;
constexpr auto kPauseBackoff = 15s;

}  // namespace

std::vector<MemoryUser> choose_to_pause(std::vector<MemoryUser> users, int64_t missing,
                                        bool is_below_floor) {
  const auto add_growth = [](uint64_t sum, const MemoryUser& user) { return sum + user.growth; };
  if (!is_below_floor &&
      std::accumulate(users.begin(), users.end(), 0UL, add_growth) < kNotableGrowth) {
    return {};
  }
  std::ranges::sort(users, std::greater(), &MemoryUser::memory);
  std::vector<MemoryUser> chosen;
  for (const MemoryUser& user : users) {
    if (missing > 0 || (is_below_floor && user.growth >= kNotableGrowth)) {
      missing -= static_cast<int64_t>(user.memory);
      chosen.push_back(user);
    }
  }
  return chosen;
}

MemoryGuard::MemoryGuard(FleetParts& parts) : parts_(parts) {
  const HomeOptions& home = parts.home->options();
  // A cluster's sandboxes use other hosts' memory, and a pause into a tmpfs would free none.
  if (!parts.home->impl().remote() && !is_in_memory(home.path)) {
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }
}

void MemoryGuard::run(const std::stop_token& stop) {
  Clock::duration interval = kShortestInterval;
  bool is_failing = false;
  while (parts_.host_clock.sleep_for(interval, stop)) {
    try {
      interval = check_margin();
      is_failing = false;
    } catch (const std::exception& error) {
      if (!std::exchange(is_failing, true)) {
        parts_.log(LogLevel::kError, "chore_failed",
                   {{"chore", "guard_memory"}, {"reason", error.what()}});
      }
    }
  }
}

Clock::duration MemoryGuard::check_margin() {
  const Deadline now = parts_.host_clock.now();
  collect_finished_pauses(now);
  const int64_t margin = parts_.admission.memory_margin();
  samples_.push_back({now, margin});
  while (samples_.size() > 2 && now - samples_.front().time > kLookAhead) {
    samples_.pop_front();
  }
  const int64_t fall = std::max<int64_t>(samples_.front().margin - margin, 0);
  if (margin < fall) {
    start_pauses(fall - margin, margin);
  } else if (pauses_.empty()) {
    memory_before_shortage_.clear();
  }
  return std::clamp(std::chrono::milliseconds(margin / kFastestFallPerMillisecond),
                    kShortestInterval, kLongestInterval);
}

void MemoryGuard::collect_finished_pauses(Deadline now) {
  for (auto& [id, pause] : pauses_) {
    if (!pause.work.valid() || !is_ready(pause.work)) {
      continue;
    }
    try {
      pause.work.get();
      pause.forget_at = now + kTimeToFree;
    } catch (const std::exception& error) {
      parts_.log(LogLevel::kError, "pause_failed", {{"sandbox", id}, {"reason", error.what()}});
      pause.memory = 0;
      pause.forget_at = now + kPauseBackoff;
    }
  }
  std::erase_if(pauses_, [&](const auto& entry) { return entry.second.forget_at <= now; });
}

void MemoryGuard::start_pauses(int64_t missing, int64_t margin) {
  for (const auto& [id, pause] : pauses_) {
    missing -= static_cast<int64_t>(pause.memory);
  }
  std::vector<MemoryUser> users;
  for (const std::shared_ptr<ManagedSandbox>& managed : parts_.registry.census().watched) {
    const uint64_t memory = managed->sandbox().footprint().private_memory;
    if (memory > 0 && !pauses_.contains(managed->id())) {
      const uint64_t before = memory_before_shortage_.emplace(managed->id(), memory).first->second;
      users.push_back({managed->id(), memory, memory - std::min(memory, before)});
    }
  }
  for (const MemoryUser& user : choose_to_pause(std::move(users), missing, margin < 0)) {
    const std::shared_ptr<ManagedSandbox> managed =
        parts_.registry.find(Tenant::administrator(), user.id);
    if (!managed) {
      continue;
    }
    const auto pause = [managed, memory = user.memory] { managed->pause_for_memory(memory); };
    pauses_.emplace(user.id, Pause{user.memory, std::async(std::launch::async, pause)});
    parts_.metrics.count("short_of_memory");
    parts_.log(LogLevel::kWarning, "short_of_memory",
               {{"sandbox", user.id},
                {"private_bytes", std::to_string(user.memory)},
                {"bytes_above_floor", std::to_string(margin)}});
  }
}

void wake_after_shortage(FleetParts& parts) {
  std::multimap<ServiceTime, std::shared_ptr<ManagedSandbox>> waiting;
  for (const std::shared_ptr<ManagedSandbox>& managed : parts.registry.census().watched) {
    if (const std::optional<ServiceTime> since = managed->waits_for_memory_since()) {
      waiting.emplace(*since, managed);
    }
  }
  for (const auto& [since, managed] : waiting) {
    managed->wake_if_memory_allows();
  }
}

}  // namespace hutch
