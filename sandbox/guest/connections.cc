#include "sandbox/guest/connections.h"

#include <poll.h>

#include "sandbox/guest/channel.h"

namespace hutch {

void AgentConnections::add(Fd stream) {
  constexpr size_t kMaxIdle = 4;
  const std::lock_guard lock(mutex_);
  if (idle_.size() < kMaxIdle) {
    idle_.push_back(std::move(stream));
  } else {
    AgentChannel(std::move(stream), 0, {}).hang_up();
  }
}

Fd AgentConnections::take() {
  const std::lock_guard lock(mutex_);
  while (!idle_.empty()) {
    Fd stream = std::move(idle_.back());
    idle_.pop_back();
    pollfd closed{.fd = stream.get(), .events = POLLRDHUP};
    if (::poll(&closed, 1, 0) == 0) {
      return stream;
    }
  }
  return {};
}

void AgentConnections::clear() {
  version_ = 0;
  const std::lock_guard lock(mutex_);
  for (Fd& stream : idle_) {
    AgentChannel(std::move(stream), 0, {}).hang_up();
  }
  idle_.clear();
}

}  // namespace hutch
