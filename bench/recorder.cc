#include "bench/recorder.h"

#include <thread>

namespace hutch::bench {

void Recorder::record(const Metric& metric, double sample) {
  if (!is_counting()) {
    measurements_.add(metric, sample);
  }
}

void Recorder::time(const Metric& metric, const std::function<void()>& action,
                    const Breakdown& breakdown) {
  if (is_counting()) {
    count_events(metric, action);
    return;
  }
  Span& span = run_timed(metric, action);
  if (breakdown) {
    span.phases = breakdown(span.start, span.start + span.length);
  }
  Series series{{metric, {milliseconds(span.length)}}};
  for (const Phase& phase : span.phases) {
    series.phases.push_back(
        {duration(phase.name, phase.description), {milliseconds(phase.length)}});
  }
  measurements_.add(series);
}

void Recorder::time_transfer(const Metric& metric, uint64_t bytes,
                             const std::function<void()>& action) {
  if (is_counting()) {
    count_events(metric, action);
    return;
  }
  const double seconds = milliseconds(run_timed(metric, action).length) / 1000;
  record(metric, static_cast<double>(bytes) / seconds);
}

void Recorder::count_events(const Metric& metric, const std::function<void()>& action) {
  let_host_settle();
  const HostEvents::Counts counts = turn_.events->during(action);
  measurements_.add(Series{{metric},
                           {},
                           {{count("vm_exits", "VM exits"), {counts.vm_exits}},
                            {count("vm_page_faults", "page faults"), {counts.page_faults}},
                            {count("system_calls", "system calls"), {counts.system_calls}}}});
}

// The clients start together, and none goes on to its teardown while another is still timed.
Span& Recorder::run_timed(const Metric& metric, const std::function<void()>& action) {
  turn_.clients->arrive_and_wait();
  let_host_settle();
  const Clock::time_point start = Clock::now();
  action();
  const Clock::time_point end = Clock::now();
  turn_.clients->arrive_and_wait();
  return spans_.emplace_back(Span{metric, client_, start, end - start});
}

// The service answers a stop before the VM is torn down, which takes tens of milliseconds more.
void let_host_settle() {
  std::this_thread::sleep_for(std::chrono::milliseconds(150));
}

}  // namespace hutch::bench
