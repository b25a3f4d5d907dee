#include "sandbox/collector.h"
#include "hutch/error.h"

namespace hutch {
namespace {

constexpr auto kShortestDelay = std::chrono::seconds(1);
// A collection reads every manifest, so in a large home collections are rarer.
constexpr int kDelayPerDuration = 20;

}  // namespace

Collector::Collector(Collect collect, Log log)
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

// A program that is ending does not wait for the work of others that share its home.
bool Collector::collect(bool is_noted) {
  try {
    if (!closing_.stop_requested()) {
      return collect_(is_noted, kNoDeadline, closing_.get_token());
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCancelled) {
      throw;
    }
  }
  return collect_(is_noted, {}, {});
}

void Collector::run() try {
  is_scheduled_ = false;
  const Clock::time_point began = Clock::now();
  const bool is_done = collect(is_noted_.exchange(false));
  last_duration_ = Clock::now() - began;
  if (!is_done && !closing_.stop_requested()) {
    note_garbage();
  }
} catch (const std::exception& error) {
  log_(LogLevel::kError, "garbage_not_collected", {{"error", error.what()}});
}

}  // namespace hutch
