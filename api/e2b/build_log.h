#pragma once

#include <deque>
#include <mutex>
#include <string>

#include "api/input.h"
#include "base/host_clock.h"

namespace hutch::api::e2b {

// How far a build has come, and what it has printed. Safe from many threads.
class BuildLog {
 public:
  enum class Status : uint8_t { kWaiting, kBuilding, kReady, kError };

  // Returns false unless the build was waiting.
  bool begin();
  // "base", a step's number or "finalize". The SDK shows the line of code that made a failed step.
  void enter_step(std::string step);
  void add(std::string_view line);
  void succeed();
  void fail(std::string reason);

  Status status() const;
  // The members of a status reply, with some of the lines from `offset` on.
  Json json(size_t offset) const;

 private:
  struct Line {
    Time time;
    std::string text;
  };

  mutable std::mutex mutex_;
  Status status_ = Status::kWaiting;
  std::string step_ = "base";
  std::string reason_;
  // The oldest are dropped, and `dropped_` counts them.
  std::deque<Line> lines_;
  size_t dropped_ = 0;
  size_t size_ = 0;
};

}  // namespace hutch::api::e2b
