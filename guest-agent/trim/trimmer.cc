#include "guest-agent/trim/trimmer.h"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/size.h"

namespace hutch::agent {
namespace {

constexpr uint64_t kCacheKeptInSave = 4 * kMiB;
constexpr uint64_t kSaveStep = 32 * kMiB;
constexpr uint64_t kLeastReportedForSave = 16 * kMiB;

constexpr uint64_t kIdleStep = 2 * kMiB;
// Reclaiming and reporting write to pages that were shared, so less would gain nothing.
constexpr uint64_t kLeastTrimmedWhenIdle = 1 * kMiB;
// The host takes a guest that uses a twentieth of a CPU to be busy, and puts off its idle pause.
constexpr int kRestPerWork = 40;
// The host looks once a second, so a longer rest would gain nothing.
constexpr Clock::duration kLongestRest = std::chrono::seconds(1);

// Rests in proportion to the work that began at `began`. Returns false if it was stopped.
bool rest_after(Clock::time_point began, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  const Clock::duration rest = std::min((Clock::now() - began) * kRestPerWork, kLongestRest);
  std::condition_variable_any().wait_for(lock, stop, rest, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace

void Trimmer::trim_template() {
  if (!free_pages_.can_report()) {
    return;
  }
  for (const MemoryCgroup& cgroup : cgroups_) {
    cgroup.disown_memory();
  }
  free_pages_.report(0);
}

void Trimmer::trim_for_save(Deadline deadline) {
  if (!free_pages_.can_report()) {
    return;
  }
  for (const MemoryCgroup& cgroup : cgroups_) {
    const uint64_t cache = cgroup.usage().clean_cache;
    uint64_t left = cache < 2 * kCacheKeptInSave ? 0 : cache - kCacheKeptInSave;
    while (left > 0 && Clock::now() < deadline && cgroup.reclaim(std::min(left, kSaveStep))) {
      left -= std::min(left, kSaveStep);
    }
  }
  free_pages_.report(kLeastReportedForSave);
}

void Trimmer::trim_idle(const std::stop_token& stop) {
  if (!free_pages_.can_report()) {
    return;
  }
  const auto is_dirty = [](const MemoryCgroup& cgroup) { return cgroup.usage().dirty_cache > 0; };
  if (std::ranges::any_of(cgroups_, is_dirty)) {
    const Clock::time_point began = Clock::now();
    ::sync();
    if (!rest_after(began, stop)) {
      return;
    }
  }
  for (const MemoryCgroup& cgroup : cgroups_) {
    const MemoryCgroup::Usage usage = cgroup.usage();
    uint64_t left = usage.clean_cache + usage.slab;
    while (left >= kLeastTrimmedWhenIdle) {
      const Clock::time_point began = Clock::now();
      const uint64_t step = std::min(left, kIdleStep);
      left = cgroup.reclaim(step) ? left - step : 0;
      if (!rest_after(began, stop)) {
        return;
      }
    }
  }
  free_pages_.report(kLeastTrimmedWhenIdle);
}

std::chrono::microseconds Trimmer::cpu_time() const {
  return cgroups_[0].cpu_time() + cgroups_[1].cpu_time();
}

}  // namespace hutch::agent
