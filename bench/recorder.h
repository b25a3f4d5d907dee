#pragma once

#include <barrier>
#include <functional>

#include "base/io.h"
#include "bench/host_costs.h"
#include "bench/series.h"

namespace hutch::bench {

// One part of a time.
struct Phase {
  std::string name;
  std::string description;
  Clock::duration length{};
};
using Phases = std::vector<Phase>;

// One timed step, for the trace.
struct Span {
  Metric metric;
  uint32_t client = 0;
  Clock::time_point start;
  Clock::duration length{};
  Phases phases;
};

// Takes one client's samples. Only one thread at a time uses a recorder.
class Recorder {
 public:
  // What holds for the step that the client is about to run.
  struct Turn {
    // Where the clients that run the step together meet, before and after each timed part.
    std::barrier<>* clients = nullptr;
    // Set in a counting round. Counting slows the host, so such a round keeps only its counts.
    const HostEvents* events = nullptr;
  };
  // Divides a timed part into phases, after its end. The phases must fill it.
  using Breakdown = std::function<Phases(Clock::time_point start, Clock::time_point end)>;

  // `check_in` throws if the run must end.
  Recorder(uint32_t client, std::function<void()> check_in)
      : client_(client), check_in_(std::move(check_in)) {}

  void begin(Turn turn) { turn_ = turn; }
  bool is_counting() const { return turn_.events != nullptr; }
  // A step that takes minutes calls this now and then.
  void check_in() const { check_in_(); }

  void record(const Metric& metric, double sample);
  // Records how long `action` takes.
  void time(const Metric& metric, const std::function<void()>& action,
            const Breakdown& breakdown = {});
  // Records how many bytes a second `action` moves.
  void time_transfer(const Metric& metric, uint64_t bytes, const std::function<void()>& action);
  // For a counting round: records the host's events during `action`, as the metric's counts.
  void count_events(const Metric& metric, const std::function<void()>& action);

  Measurements& measurements() { return measurements_; }
  const std::vector<Span>& spans() const { return spans_; }

 private:
  Span& run_timed(const Metric& metric, const std::function<void()>& action);

  uint32_t client_;
  std::function<void()> check_in_;
  Turn turn_;
  Measurements measurements_;
  std::vector<Span> spans_;
};

inline double milliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

// Waits for the previous step's teardown, which goes on in the background.
void let_host_settle();

}  // namespace hutch::bench
