#include "service/fleet/metrics.h"

#include "base/format.h"

namespace hutch {

void MetricsText::declare(std::string_view name, std::string_view type, std::string_view help) {
  name_ = name;
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

void MetricsText::sample(double value, std::string_view suffix) {
  text_ += fmt::format("{}{} {}\n", name_, suffix, value);
}

Metrics::Timer::~Timer() {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  const std::scoped_lock lock(metrics_.mutex_);
  Histogram& histogram = metrics_.operations_[static_cast<size_t>(operation_)];
  if (std::uncaught_exceptions() > exceptions_) {
    ++histogram.failures;
    return;
  }
  ++histogram.count;
  histogram.seconds += elapsed.count();
  for (size_t bucket = 0; bucket < kBucketSeconds.size(); ++bucket) {
    if (elapsed.count() <= kBucketSeconds[bucket]) {
      ++histogram.at_most[bucket];
    }
  }
}

void Metrics::count(std::string_view event) {
  const std::scoped_lock lock(mutex_);
  ++events_[event];
}

void Metrics::write(MetricsText& text) const {
  const std::scoped_lock lock(mutex_);
  text.declare("hutch_operation_seconds", "histogram", "Time taken by operations that succeeded.");
  for (size_t index = 0; index < operations_.size(); ++index) {
    const Histogram& histogram = operations_[index];
    const std::string label = fmt::format(R"(operation="{}")", kOperationNames[index]);
    for (size_t bucket = 0; bucket < kBucketSeconds.size(); ++bucket) {
      text.sample(static_cast<double>(histogram.at_most[bucket]),
                  fmt::format(R"(_bucket{{{},le="{}"}})", label, kBucketSeconds[bucket]));
    }
    const auto count = static_cast<double>(histogram.count);
    text.sample(count, fmt::format(R"(_bucket{{{},le="+Inf"}})", label));
    text.sample(histogram.seconds, fmt::format("_sum{{{}}}", label));
    text.sample(count, fmt::format("_count{{{}}}", label));
  }

  text.declare("hutch_operation_failures_total", "counter", "Operations refused or failed.");
  for (size_t index = 0; index < operations_.size(); ++index) {
    text.sample(static_cast<double>(operations_[index].failures),
                fmt::format(R"({{operation="{}"}})", kOperationNames[index]));
  }

  text.declare("hutch_events_total", "counter", "What happened to sandboxes, as in the log.");
  for (const auto& [event, count] : events_) {
    text.sample(static_cast<double>(count), fmt::format(R"({{event="{}"}})", event));
  }
}

}  // namespace hutch
