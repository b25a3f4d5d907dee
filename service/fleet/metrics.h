#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <exception>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace hutch {

// Builds Prometheus's text format. Names and labels are Hutch's own, and never a user's text.
class MetricsText {
 public:
  // Begins a metric. `type` is "gauge", "counter" or "histogram".
  void declare(std::string_view name, std::string_view type, std::string_view help);
  // `suffix` follows the metric's name, for example {state="paused"}.
  void sample(double value, std::string_view suffix = "");

  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

enum class Operation { kCreate, kPause, kFork, kSnapshot, kRollback, kStop };

// Counts of events, and timings of operations, since the service started. Safe from many threads.
class Metrics {
 public:
  // Times its scope. A scope that is left by an exception counts as a failure instead.
  class Timer {
   public:
    Timer(Metrics& metrics, Operation operation) : metrics_(metrics), operation_(operation) {}
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer();

   private:
    Metrics& metrics_;
    Operation operation_;
    int exceptions_ = std::uncaught_exceptions();
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  };

  // `event` is kept by reference, so it must be a literal, such as "paused".
  void count(std::string_view event);

  void write(MetricsText& text) const;

 private:
  // In the order of Operation.
  static constexpr std::array kOperationNames{"create",   "pause",    "fork",
                                              "snapshot", "rollback", "stop"};
  static constexpr std::array kBucketSeconds{0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                             0.5,   1.0,  2.5,   10.0, 60.0};

  struct Histogram {
    std::array<uint64_t, kBucketSeconds.size()> at_most{};
    uint64_t count = 0;
    double seconds = 0;
    uint64_t failures = 0;
  };

  mutable std::mutex mutex_;
  std::array<Histogram, kOperationNames.size()> operations_;
  std::map<std::string_view, uint64_t> events_;
};

}  // namespace hutch
