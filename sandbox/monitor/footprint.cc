#include "sandbox/monitor/footprint.h"

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"

namespace hutch {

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
    // proc_pid_stat(5), counted from the field after the name.
    const std::vector<std::string_view> fields =
        split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    const auto field = [&](size_t index) {
      return parse_integer<uint64_t>(fields.at(index)).value_or(0);
    };
    return {
        .monitor_pid = pid,
        .private_memory =
            (status_field(status, "RssAnon:") + status_field(status, "VmPTE:")) * kKiB,
        .page_faults = field(7) + field(9),
    };
  } catch (const Error&) {
    return {};
  }
}

}  // namespace hutch
