#pragma once

#include <functional>
#include <map>
#include <memory>

#include "base/io.h"
#include "bench/series.h"
#include "bench/subject.h"

namespace hutch::bench {

struct Sizes {
  // Samples of each figure.
  uint32_t rounds = 20;
  // How many clients run each scenario at the same time.
  uint32_t concurrency = 1;
  // The sandboxes in a crowd.
  uint32_t running = 100;
  uint32_t paused = 1000;
};

// What one client has while it runs the scenarios, round after round.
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

  // A guest that lasts from round to round. `prepare` is called when it is new.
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

// Throws unless the guest gives the probe's answer.
void ask(Guest& guest, const Probe& probe);

// A whole number that a guest printed.
double parse_figure(std::string_view text);

// Waits for what went before to finish in the background.
void let_host_settle();

// The seconds that `action` takes, once what went before has had time to finish.
double seconds_of(const std::function<void()>& action);

}  // namespace hutch::bench
