#pragma once

#include "bench/recorder.h"

namespace hutch::bench {

// Notes when each of some texts first appears on a booting kernel's console.
class ConsoleWatch {
 public:
  // `until` ends the boot, and each of `marks` must come before it. Linux's message that it runs
  // init is a mark too, if it comes.
  ConsoleWatch(const std::vector<std::string>& marks, std::string until);

  // The next piece of output. A text may be split between pieces.
  void add(std::string_view output, Clock::time_point now);
  bool is_over() const { return is_over_; }

  // One phase up to the first output, one up to each mark, and one up to `end`. Throws if a mark
  // did not come.
  Phases phases(Clock::time_point start, Clock::time_point end) const;

  // Throws, with `problem` and the console's last lines.
  [[noreturn]] void fail_boot(std::string_view problem) const;

 private:
  struct Mark {
    std::string name;
    std::string text;
    bool is_required = true;
    std::optional<Clock::time_point> seen;
  };

  std::vector<Mark> marks_;
  std::string until_;
  std::optional<Clock::time_point> first_output_;
  bool is_over_ = false;
  // Enough of the latest output to find a split text, and to quote in an error.
  std::string tail_;
  size_t tail_size_ = 1000;
};

}  // namespace hutch::bench
