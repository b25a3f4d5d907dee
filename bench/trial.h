#pragma once

#include <functional>
#include <map>
#include <memory>

#include "bench/series.h"
#include "bench/subject.h"

namespace hutch::bench {

// What one client has while it runs the scenarios, round after round.
class Trial {
 public:
  explicit Trial(Subject& subject) : subject_(subject) {}

  Subject& subject() { return subject_; }
  const Measurements& measurements() const { return measurements_; }

  void record(const Metric& metric, double sample) { measurements_.add(metric, sample); }

  // Records how long `action` takes.
  void time(const Metric& metric, const std::function<void()>& action);

  // A guest that lasts from round to round. `prepare` is called when it is new.
  Guest& kept_guest(std::string_view purpose, const std::function<void(Guest&)>& prepare = {});

  // Whether the image has this program.
  bool has(const std::string& program);

 private:
  Subject& subject_;
  Measurements measurements_;
  std::map<std::string_view, std::unique_ptr<Guest>> kept_guests_;
  std::map<std::string, bool> programs_;
};

// Throws unless the guest gives the probe's answer.
void ask(Guest& guest, const Probe& probe);

// The seconds that `action` takes, once what went before has had time to finish.
double seconds_of(const std::function<void()>& action);

}  // namespace hutch::bench
