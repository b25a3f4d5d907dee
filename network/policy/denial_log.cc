#include "network/policy/denial_log.h"

#include <algorithm>
#include <tuple>

namespace hutch::network {
namespace {

auto identity_of(const Denial& denial) {
  return std::tie(denial.port, denial.address, denial.name, denial.protocol, denial.reason);
}

}  // namespace

void DenialLog::add(Denial denial) {
  denial.time = std::chrono::system_clock::now();
  const std::lock_guard lock(mutex_);
  const auto earlier = std::ranges::find(denials_, identity_of(denial), identity_of);
  if (earlier != denials_.end()) {
    denial.count += earlier->count;
    denials_.erase(earlier);
  } else if (denials_.size() == kCapacity) {
    denials_.pop_front();
  }
  denials_.push_back(std::move(denial));
}

std::vector<Denial> DenialLog::list() const {
  const std::lock_guard lock(mutex_);
  return {denials_.begin(), denials_.end()};
}

}  // namespace hutch::network
