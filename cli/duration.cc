#include "cli/duration.h"

#include <charconv>
#include <map>

#include "base/text.h"

namespace hutch::cli {

std::optional<std::chrono::duration<double>> parse_duration(std::string_view text) {
  static const std::map<std::string, double> kSeconds{
      {"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
  constexpr double kLongest = 50 * 365 * 86400.0;
  text = trim(text);
  double number = -1;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const auto unit = kSeconds.find(to_lower(trim(text.substr(end - text.data()))));
  const bool is_valid = unit != kSeconds.end() && number >= 0 && number * unit->second <= kLongest;
  return is_valid ? std::optional(std::chrono::duration<double>(number * unit->second))
                  : std::nullopt;
}

}  // namespace hutch::cli
