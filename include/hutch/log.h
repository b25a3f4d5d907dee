#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace hutch {

enum class LogLevel { kInfo, kWarning, kError };

struct LogField {
  std::string_view key;
  std::string value;
};

// Structured events, one line each, in logfmt:
//   time=2026-01-02T03:04:05.678Z level=info event=paused sandbox="4f1c..."
// Values are quoted and escaped, so a guest's text cannot forge a line. The library prints nothing
// itself: a Log without a sink drops its events.
class Log {
 public:
  // Is called with one whole line at a time, from any thread.
  using Sink = std::function<void(std::string_view line)>;

  Log() = default;
  explicit Log(Sink sink) : sink_(std::move(sink)) {}
  static Log to_stderr();

  void operator()(LogLevel level, std::string_view event,
                  std::initializer_list<LogField> fields = {}) const;

 private:
  Sink sink_;
};

}  // namespace hutch
