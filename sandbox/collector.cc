#include "sandbox/collector.h"

namespace hutch {
namespace {

constexpr auto kShortestDelay = std::chrono::seconds(1);
// Creates wait while a collection reads every manifest, so in a large home collections are rarer.
constexpr int kDelayPerDuration = 20;

}  // namespace

Collector::Collector(std::function<bool(bool is_noted)> collect, Log log)
    : collect_(std::move(collect)), log_(std::move(log)) {
  schedule();
}

void Collector::note_garbage() {
  is_noted_ = true;
  schedule();
}

void Collector::schedule() {
  if (!is_scheduled_.exchange(true)) {
    background_.run_after(kShortestDelay + kDelayPerDuration * last_duration_.load(),
                          [this] { run(); });
  }
}

void Collector::run() try {
  is_scheduled_ = false;
  const Clock::time_point began = Clock::now();
  const bool is_done = collect_(is_noted_.exchange(false));
  last_duration_ = Clock::now() - began;
  if (!is_done && !is_closing_) {
    note_garbage();
  }
} catch (const std::exception& error) {
  log_(LogLevel::kError, "garbage_not_collected", {{"error", error.what()}});
}

}  // namespace hutch
