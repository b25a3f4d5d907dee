#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <stop_token>

#include "hutch/log.h"
#include "sandbox/monitor/background.h"

namespace hutch {

// Collects a home's garbage on a thread of its own, soon after there may be some, and for a last
// time when it is destroyed. Safe from many threads.
class Collector {
 public:
  // `collect` returns false if it must be tried again. It is told whether garbage was noted, which
  // it is not for the first call: that one is for what other programs have left.
  // The deadline and the stop are for Store::collect_garbage().
  using Collect = std::function<bool(bool is_noted, Deadline, const std::stop_token&)>;

  Collector(Collect collect, Log log);
  ~Collector() { closing_.request_stop(); }

  void note_garbage();

 private:
  void schedule();
  void run();
  bool collect(bool is_noted);

  const Collect collect_;
  const Log log_;
  std::atomic<bool> is_noted_ = false;
  std::atomic<bool> is_scheduled_ = false;
  std::stop_source closing_;
  std::atomic<Clock::duration> last_duration_{};
  Background background_;
};

}  // namespace hutch
