#include "sandbox/monitor/footprint.h"

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"

namespace hutch {
namespace {

// Numbered as in proc_pid_stat(5).
uint64_t stat_field(std::string_view stat, size_t number) {
  constexpr size_t kFirstAfterName = 3;
  const std::vector<std::string_view> fields = split(stat.substr(stat.rfind(')') + 1), ' ');
  return parse_integer<uint64_t>(fields.at(number - kFirstAfterName)).value_or(0);
}

}  // namespace

uint64_t status_field(std::string_view status, std::string_view name) {
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(name)) {
      return parse_integer<uint64_t>(split(line.substr(name.size()), ' ').at(0)).value_or(0);
    }
  }
  return 0;
}

SandboxFootprint footprint_of(pid_t pid) {
  try {
    const std::string status = read_file(fmt::format("/proc/{}/status", pid));
    const std::string stat = read_file(fmt::format("/proc/{}/stat", pid));
    return {
        .monitor_pid = pid,
        .private_memory =
            (status_field(status, "RssAnon:") + status_field(status, "VmPTE:")) * kKiB,
        .page_faults = stat_field(stat, 10) + stat_field(stat, 12),
    };
  } catch (const Error&) {
    return {};
  }
}

std::chrono::nanoseconds age_of(pid_t pid) {
  try {
    const uint64_t ticks = stat_field(read_file(fmt::format("/proc/{}/stat", pid)), 22);
    timespec uptime{};
    ::clock_gettime(CLOCK_BOOTTIME, &uptime);
    return std::chrono::seconds(uptime.tv_sec) + std::chrono::nanoseconds(uptime.tv_nsec) -
           std::chrono::milliseconds(ticks * 1000 / ::sysconf(_SC_CLK_TCK));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace hutch
