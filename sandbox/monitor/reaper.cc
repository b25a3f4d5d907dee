#include "sandbox/monitor/reaper.h"

#include <sys/epoll.h>
#include <sys/wait.h>

#include "hutch/error.h"
#include "sandbox/monitor/monitor_process.h"

namespace hutch {

Reaper::Reaper()
    : thread_([this] {
        oom_kills_.begin();
        loop_.run();
      }) {}

Reaper::~Reaper() {
  std::unique_lock lock(mutex_);
  reaped_.wait_for(lock, kMonitorExitTimeout, [this] { return dying_.empty(); });
  loop_.stop();
}

void Reaper::reap(Fd pidfd, std::shared_ptr<void> kept) {
  const std::lock_guard lock(mutex_);
  const auto process = dying_.insert(dying_.end(), {std::move(pidfd), std::move(kept)});
  loop_.post([this, process] { watch(process); });
}

void Reaper::watch(std::list<Dying>::iterator process) try {
  process->watch =
      loop_.watch(process->pidfd.get(), EPOLLIN, [this, process](uint32_t) { finish(process); });
} catch (const Error&) {
  finish(process);  // The host is out of descriptors or memory.
}

void Reaper::finish(std::list<Dying>::iterator process) {
  // This fails for an adopted monitor, which is not our child.
  siginfo_t ended{};
  ::waitid(P_PIDFD, process->pidfd.get(), &ended, WEXITED | WNOHANG);
  process->kept.reset();
  const std::lock_guard lock(mutex_);
  dying_.erase(process);
  reaped_.notify_all();
}

}  // namespace hutch
