#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "bench/recorder.h"
#include "bench/subject.h"

namespace hutch::bench {

// A command, and what it must print. A time counts only with the right answer.
struct Probe {
  // What a metric's description calls it.
  std::string label;
  std::vector<std::string> argv;
  // Not set for a user's command, which only has to succeed.
  std::optional<std::string> output;
};

// What the scenarios do, as far as the user chooses it.
struct Workload {
  // The user's command. If there is one, it takes the place of the scenarios' own probes.
  std::vector<std::string> command;
  // The parts of scenarios that were not asked for.
  std::set<std::string, std::less<>> left_out;
  // How many samples a scenario takes that runs only once.
  uint32_t rounds = 20;
  // The bytes of memory that the scenario `stall` changes.
  uint64_t changed = 300'000'000;
  uint32_t rest_seconds = 45;
  // How many sandboxes the density scenario holds.
  uint32_t running = 100;
  uint32_t paused = 1000;
  // The size of the load scenarios, in percent of the usual.
  uint32_t load_percent = 100;
  // The references that the scenario `images` pulls, in order.
  std::vector<std::string> pulls;
};

// What one client's scenarios work with, and the guests that they keep from round to round. Only
// one thread at a time uses a trial.
class Trial {
 public:
  Trial(Subject& subject, const Workload& workload, Recorder& recorder)
      : subject_(subject), workload_(workload), recorder_(recorder) {}

  Subject& subject() { return subject_; }
  const Traits& traits() const { return subject_.traits(); }
  const Workload& workload() const { return workload_; }
  Recorder& recorder() { return recorder_; }

  bool wants(std::string_view part) const { return !workload_.left_out.contains(part); }
  // A load scenario's usual figure, by Workload::load_percent.
  uint64_t scaled(uint64_t usual) const {
    return std::max<uint64_t>(usual * workload_.load_percent / 100, 1);
  }
  bool has(std::string_view program) { return subject_.has(program); }
  // The user's command, or else `true`.
  Probe probe() const;

  void record(const Metric& metric, double sample) { recorder_.record(metric, sample); }

  // Each of these records how long it takes until the probe has answered, by phase. The metric's
  // description gets " to " and the probe's label.
  void time_start(Metric metric, Start how, const Probe& probe);
  void time_wake(Metric metric, Guest& guest);
  // With no probe, the time ends when the fork returns.
  Guests time_fork(Metric metric, Guest& parent, int count, const std::optional<Probe>& probe);

  Saved time_pause(const Metric& metric, Guest& guest);

  // Runs a program that times steps by itself. Its last argument lists the steps to run, as
  // indexes of `metrics`, and it prints a figure for each: bytes a second, or nanoseconds.
  void record_own_figures(Guest& guest, std::vector<std::string> argv,
                          const std::vector<Metric>& metrics);

  // A guest that lasts from round to round. `prepare` is called once, when the guest is new.
  Guest& kept_guest(std::string_view purpose, const std::function<void(Guest&)>& prepare = {});

 private:
  Subject& subject_;
  const Workload& workload_;
  Recorder& recorder_;
  std::map<std::string_view, std::unique_ptr<Guest>> kept_guests_;
};

// Runs the probe's command, and throws unless it prints the expected output.
void run_probe(Guest& guest, const Probe& probe);

// A whole number that a guest printed.
double parse_figure(std::string_view text);

}  // namespace hutch::bench
