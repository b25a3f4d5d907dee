#include "base/log.h"

#include <fmt/chrono.h>

#include <array>
#include <chrono>
#include <cstdio>

#include "base/text.h"

namespace hutch {

Log Log::to_stderr() {
  return Log([](std::string_view line) { std::fwrite(line.data(), 1, line.size(), stderr); });
}

void Log::operator()(LogLevel level, std::string_view event,
                     std::initializer_list<LogField> fields) const {
  if (!sink_) {
    return;
  }
  constexpr std::array kLevelNames{"info", "warning", "error"};
  const auto now = std::chrono::system_clock::now();
  const auto milliseconds = now.time_since_epoch() / std::chrono::milliseconds(1) % 1000;
  std::string line = fmt::format("time={:%FT%T}.{:03}Z level={} event={}", fmt::gmtime(now),
                                 milliseconds, kLevelNames.at(static_cast<size_t>(level)), event);
  for (const LogField& field : fields) {
    line += fmt::format(" {}={}", field.key, quote(field.value));
  }
  line += '\n';
  sink_(line);
}

}  // namespace hutch
