#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "base/event_loop.h"
#include "hutch/fd.h"
#include "sandbox/monitor/death.h"

namespace hutch {

// Reaps killed processes in the order in which they end. The kernel is slow to free a large guest's
// memory, and no other waits for that. Safe from many threads.
class Reaper {
 public:
  Reaper();
  // Waits for the processes, for up to kMonitorExitTimeout.
  ~Reaper();

  // Destroys `kept` once the process has ended.
  void reap(Fd pidfd, std::shared_ptr<void> kept);

  OomKills& oom_kills() { return oom_kills_; }

 private:
  struct Dying {
    Fd pidfd;
    std::shared_ptr<void> kept;
    EventLoop::Watch watch = {};
  };

  void watch(std::list<Dying>::iterator process);
  void finish(std::list<Dying>::iterator process);

  OomKills oom_kills_;
  EventLoop loop_;
  // Guards the list, whose elements only the loop uses.
  std::mutex mutex_;
  std::condition_variable reaped_;
  std::list<Dying> dying_;
  std::jthread thread_;
};

}  // namespace hutch
