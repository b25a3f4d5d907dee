#include "api/e2b/build_log.h"

#include <array>

#include "base/timestamp.h"

namespace hutch::api::e2b {
namespace {

constexpr size_t kMaxLogSize = 512 * kKiB;
constexpr size_t kMaxLinesInReply = 1000;
// In the order of BuildLog::Status.
constexpr std::array kStatusNames{"waiting", "building", "ready", "error"};

}  // namespace

bool BuildLog::begin() {
  const std::scoped_lock lock(mutex_);
  const bool was_waiting = status_ == Status::kWaiting;
  status_ = was_waiting ? Status::kBuilding : status_;
  return was_waiting;
}

void BuildLog::enter_step(std::string step) {
  const std::scoped_lock lock(mutex_);
  step_ = std::move(step);
}

void BuildLog::add(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  lines_.push_back({std::chrono::system_clock::now(), std::string(line)});
  size_ += sizeof(Line) + line.size();
  for (; size_ > kMaxLogSize; ++dropped_) {
    size_ -= sizeof(Line) + lines_.front().text.size();
    lines_.pop_front();
  }
}

void BuildLog::succeed() {
  const std::scoped_lock lock(mutex_);
  status_ = Status::kReady;
}

void BuildLog::fail(std::string reason) {
  const std::scoped_lock lock(mutex_);
  status_ = Status::kError;
  reason_ = std::move(reason);
}

BuildLog::Status BuildLog::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

// The SDKs advance their offset by the number of entries, so a dropped line has an empty one.
Json BuildLog::json(size_t offset) const {
  const std::scoped_lock lock(mutex_);
  Json::Array entries;
  for (; offset < dropped_ + lines_.size() && entries.size() < kMaxLinesInReply; ++offset) {
    const bool is_kept = offset >= dropped_;
    const Line line = is_kept ? lines_[offset - dropped_] : Line{std::chrono::system_clock::now()};
    entries.emplace_back(Json::Object{{"timestamp", format_time(line.time)},
                                      {"level", is_kept ? "info" : "debug"},
                                      {"message", line.text}});
  }
  Json members = Json::Object{{"status", kStatusNames.at(static_cast<size_t>(status_))},
                              {"logs", Json::Array()},
                              {"logEntries", std::move(entries)}};
  if (status_ == Status::kError) {
    members.set("reason", Json::Object{{"message", reason_}, {"step", step_}});
  }
  return members;
}

}  // namespace hutch::api::e2b
