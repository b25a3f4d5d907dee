#include "bench/console_watch.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "bench/kernel_boot.h"

namespace hutch::bench {

ConsoleWatch::ConsoleWatch(const std::vector<std::string>& marks, std::string until)
    : until_(std::move(until)) {
  tail_size_ = std::max(tail_size_, until_.size());
  for (const std::string& text : marks) {
    marks_.push_back({fmt::format("mark_{}", marks_.size() + 1), text});
    tail_size_ = std::max(tail_size_, text.size());
  }
  if (until_ != kInitMessage) {
    marks_.push_back({"kernel", std::string(kInitMessage), false});
  }
}

void ConsoleWatch::add(std::string_view output, Clock::time_point now) {
  first_output_ = first_output_.value_or(now);
  tail_ += output;
  const size_t end = tail_.find(until_);
  is_over_ = end != std::string::npos;
  for (Mark& mark : marks_) {
    if (const size_t at = tail_.find(mark.text);
        !mark.seen && at != std::string::npos && at <= end) {
      mark.seen = now;
    }
  }
  tail_.erase(0, tail_.size() - std::min(tail_.size(), tail_size_));
}

Phases ConsoleWatch::phases(Clock::time_point start, Clock::time_point end) const {
  std::vector<Mark> seen;
  for (const Mark& mark : marks_) {
    if (mark.seen) {
      seen.push_back(mark);
    } else if (mark.is_required) {
      fail(ErrorCode::kInvalidArgument, "the console did not show {} before {}", quote(mark.text),
           quote(until_));
    }
  }
  std::ranges::stable_sort(seen, {}, &Mark::seen);
  seen.push_back({.name = "until", .text = until_, .seen = end});
  Clock::time_point last = first_output_.value();
  Phases phases{{"silent", "until the console's first output", last - start}};
  for (const Mark& mark : seen) {
    phases.push_back({mark.name, "until " + quote(mark.text), *mark.seen - last});
    last = *mark.seen;
  }
  return phases;
}

void ConsoleWatch::fail_boot(std::string_view problem) const {
  std::string lines;
  for (const std::string_view line : split(tail_, '\n')) {
    lines += "\n  " + escape(line);
  }
  fail(ErrorCode::kBootFailed, "{}, and the console has not shown {}. {}{}", problem, quote(until_),
       lines.empty() ? "It has shown nothing" : "It ends with:", lines);
}

}  // namespace hutch::bench
