#include "base/timestamp.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>

#include "base/fail.h"
#include "base/text.h"

namespace hutch {

std::string format_time(int64_t milliseconds_since_1970) {
  // A guest may give any number, and RFC 3339 ends with the year 9999.
  const int64_t milliseconds = std::clamp<int64_t>(milliseconds_since_1970, 0, 253'402'300'799'999);
  const std::time_t seconds = milliseconds / 1000;
  std::tm time{};
  gmtime_r(&seconds, &time);
  return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", 1900 + time.tm_year,
                     1 + time.tm_mon, time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec,
                     milliseconds % 1000);
}

std::string format_time(std::chrono::system_clock::time_point time) {
  return format_time(time.time_since_epoch() / std::chrono::milliseconds(1));
}

std::chrono::system_clock::time_point parse_time(const std::string& text) {
  std::tm time{};
  double fraction = 0;
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time);
  if (rest != nullptr && *rest == '.') {
    rest =
        std::from_chars(rest, text.c_str() + text.size(), fraction, std::chars_format::fixed).ptr;
  }
  rest = rest == nullptr ? rest : ::strptime(rest, "%z", &time);
  if (rest == nullptr || *rest != '\0') {
    fail(ErrorCode::kInvalidArgument, "{} is not a time such as 2026-01-02T03:04:05Z",
         quote(text.substr(0, 100)));
  }
  // The clock ends in the year 2262.
  const int64_t offset = time.tm_gmtoff;
  const std::chrono::seconds seconds(
      std::clamp<int64_t>(::timegm(&time) - offset, 0, 9'000'000'000));
  return std::chrono::system_clock::time_point(
      seconds + std::chrono::microseconds(std::llround(fraction * 1e6)));
}

}  // namespace hutch
