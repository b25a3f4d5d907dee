#include "guest-agent/machine/counters.h"

#include "base/text.h"

namespace hutch::agent {

uint64_t find_counter(std::string_view lines, std::string_view key) {
  for (const std::string_view line : split(lines, '\n')) {
    const size_t space = line.find(' ');
    if (line.substr(0, space) == key) {
      return parse_integer<uint64_t>(line.substr(space + 1)).value_or(0);
    }
  }
  return 0;
}

}  // namespace hutch::agent
