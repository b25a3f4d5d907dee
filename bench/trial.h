#pragma once

#include <functional>
#include <map>
#include <memory>

#include "base/io.h"
#include "bench/series.h"
#include "bench/subject.h"

namespace hutch::bench {

// How much work a run does.
struct Sizes {
  // Samples of each figure.
  uint32_t rounds = 20;
  // How many clients run each scenario at the same time.
  uint32_t concurrency = 1;
  // How many sandboxes the density scenario holds.
  uint32_t running = 100;
  uint32_t paused = 1000;
};

// One client's state across all rounds: its samples, and the guests that it keeps. Only one thread
// at a time uses a trial.
class Trial {
 public:
  Trial(Subject& subject, Sizes sizes) : subject_(subject), sizes_(sizes) {}

  Subject& subject() { return subject_; }
  const Sizes& sizes() const { return sizes_; }
  const Measurements& measurements() const { return measurements_; }

  void record(const Metric& metric, double sample) { measurements_.add(metric, sample); }

  // Records how long `action` takes.
  void time(const Metric& metric, const std::function<void()>& action);
  // Records how long a new guest takes to answer, if the image has the probe's program.
  void time_start(const Metric& metric, Start how, const Probe& probe);

  // A guest that lasts from round to round. `prepare` is called once, when the guest is new.
  Guest& kept_guest(std::string_view purpose, const std::function<void(Guest&)>& prepare = {});

  // Whether the image has this program.
  bool has(const std::string& program);

 private:
  Subject& subject_;
  Sizes sizes_;
  Measurements measurements_;
  std::map<std::string_view, std::unique_ptr<Guest>> kept_guests_;
  std::map<std::string, bool> programs_;
};

// Runs the probe's command, and throws unless it prints the expected output.
void run_probe(Guest& guest, const Probe& probe);

// A whole number that a guest printed.
double parse_figure(std::string_view text);

// Waits for the previous step's teardown, which goes on in the background.
void let_host_settle();

// Lets the host settle, and then returns the seconds that `action` takes.
double seconds_of(const std::function<void()>& action);

}  // namespace hutch::bench
