#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "hutch/error.h"

namespace hutch {

// Calls `tick` at an interval, on its own thread, until `tick` throws or the Ticker is destroyed.
class Ticker {
 public:
  Ticker(std::chrono::milliseconds interval, std::function<void()> tick)
      : thread_([interval, tick = std::move(tick)](const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any never;
          try {
            while (!never.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
              tick();
            }
          } catch (const Error&) {
            return;  // The caller's own work will meet the same failure, and report it.
          }
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace hutch
