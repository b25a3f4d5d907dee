#include "base/timestamp.h"

#include <algorithm>
#include <ctime>

#include "base/format.h"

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

}  // namespace hutch
