#include "guest-agent/machine/stats.h"

#include <sys/statvfs.h>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"

namespace hutch::agent {

// proc_meminfo(5) and proc_stat(5) have the formats.
Stats read_stats() {
  Stats stats;
  const std::string memory = read_file("/proc/meminfo");
  const auto bytes_of = [lines = split(memory, '\n')](std::string_view key) -> uint64_t {
    for (const std::string_view line : lines) {
      if (line.starts_with(key)) {
        return parse_integer<uint64_t>(split(line, ' ').at(1)).value_or(0) * kKiB;
      }
    }
    return 0;
  };
  stats.memory_total = bytes_of("MemTotal:");
  stats.memory_used = stats.memory_total - bytes_of("MemAvailable:");
  stats.memory_cached = bytes_of("Cached:");

  struct statvfs disk{};
  check(::statvfs("/", &disk), "measure the disk");
  stats.disk_total = disk.f_blocks * disk.f_frsize;
  stats.disk_used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize;

  constexpr size_t kIdle = 4;
  constexpr size_t kIoWait = 5;
  constexpr size_t kSteal = 8;
  const std::string times = read_file("/proc/stat");
  const std::vector<std::string_view> columns = split(split(times, '\n').at(0), ' ');
  for (size_t column = 1; column <= kSteal; ++column) {
    const uint64_t ticks = parse_integer<uint64_t>(columns.at(column)).value_or(0);
    (column == kIdle || column == kIoWait ? stats.idle_ticks : stats.busy_ticks) += ticks;
  }
  return stats;
}

}  // namespace hutch::agent
