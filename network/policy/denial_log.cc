#include "network/policy/denial_log.h"

#include <algorithm>
#include <tuple>

namespace hutch::network {
namespace {

constexpr std::chrono::minutes kRepeatInterval(1);

auto identity_of(const Denial& denial) {
  return std::tie(denial.port, denial.address, denial.name, denial.protocol, denial.reason);
}

}  // namespace

void DenialLog::set_observer(Observer observer) {
  const std::lock_guard lock(mutex_);
  observer_ = std::move(observer);
}

void DenialLog::add(Denial denial) {
  denial.time = std::chrono::system_clock::now();
  const auto now = std::chrono::steady_clock::now();
  auto observed = now - kRepeatInterval;
  const std::lock_guard lock(mutex_);
  const auto earlier = std::ranges::find(
      entries_, identity_of(denial), [](const Entry& entry) { return identity_of(entry.denial); });
  if (earlier != entries_.end()) {
    denial.count += earlier->denial.count;
    observed = earlier->observed;
    entries_.erase(earlier);
  } else if (entries_.size() == kCapacity) {
    entries_.pop_front();
  }
  if (observer_ && now - observed >= kRepeatInterval) {
    observed = now;
    observer_(denial);
  }
  entries_.push_back({std::move(denial), observed});
}

std::vector<Denial> DenialLog::list() const {
  const std::lock_guard lock(mutex_);
  std::vector<Denial> denials;
  std::ranges::transform(entries_, std::back_inserter(denials), &Entry::denial);
  return denials;
}

}  // namespace hutch::network
