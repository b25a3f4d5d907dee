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

void AgentConnections::set_hooks(const SandboxHooks& hooks) {
  const std::lock_guard lock(hooks_mutex_);
  on_command_ = hooks.on_command;
  on_file_change_ = hooks.on_file_change;
}

void AgentConnections::note_command(const Command& command) {
  const std::lock_guard lock(hooks_mutex_);
  if (on_command_) {
    on_command_(command);
  }
}

void AgentConnections::note_file_change(std::string_view action, const std::string& path) {
  const std::lock_guard lock(hooks_mutex_);
  if (on_file_change_) {
    on_file_change_(action, path);
  }
}

}  // namespace hutch
