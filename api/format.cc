#include "api/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <ctime>

namespace hutch::api {

namespace {

constexpr size_t kMaxContinuationBytes = 3;

// 0 for ASCII, 1 for a continuation byte, and otherwise the length of the character it starts.
size_t leading_ones(char byte) {
  return std::countl_one(static_cast<uint8_t>(byte));
}

}  // namespace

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

std::string_view without_split_start(std::string_view text) {
  size_t count = 0;
  while (count < std::min(text.size(), kMaxContinuationBytes) && leading_ones(text[count]) == 1) {
    ++count;
  }
  return text.substr(count);
}

std::string_view without_split_end(std::string_view text) {
  for (size_t count = 1; count <= std::min(text.size(), kMaxContinuationBytes); ++count) {
    const size_t length = leading_ones(text[text.size() - count]);
    if (length != 1) {
      return length > count ? text.substr(0, text.size() - count) : text;
    }
  }
  return text;
}

}  // namespace hutch::api
