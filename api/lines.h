#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace hutch::api {

// Cuts a guest's output into lines, in bounded memory.
class LineSplitter {
 public:
  // A longer line is given as its first `max_size` bytes.
  explicit LineSplitter(size_t max_size) : max_size_(max_size) {}

  void add(std::string_view bytes, const std::function<void(std::string_view line)>& on_line) {
    for (;;) {
      const size_t end = bytes.find('\n');
      line_ += bytes.substr(0, std::min(end, max_size_ - line_.size()));
      if (end == std::string_view::npos) {
        return;
      }
      on_line(line_);
      line_.clear();
      bytes.remove_prefix(end + 1);
    }
  }

  // Gives a last line that has no line end.
  void finish(const std::function<void(std::string_view line)>& on_line) {
    add(line_.empty() ? "" : "\n", on_line);
  }

 private:
  size_t max_size_;
  std::string line_;
};

}  // namespace hutch::api
