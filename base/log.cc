#include "hutch/log.h"

#include <array>
#include <chrono>
#include <cstdio>

#include "base/format.h"
#include "base/text.h"
#include "base/timestamp.h"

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
  std::string line =
      fmt::format("time={} level={} event={}", format_time(std::chrono::system_clock::now()),
                  kLevelNames.at(static_cast<size_t>(level)), event);
  for (const LogField& field : fields) {
    line += fmt::format(" {}={}", field.key, quote(field.value));
  }
  line += '\n';
  sink_(line);
}

}  // namespace hutch
