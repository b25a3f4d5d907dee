#include "cli/monitor_flags.h"

#include "base/text.h"
#include "sandbox/prerequisites.h"

namespace hutch::cli {

uint8_t parse_cpu_baseline(std::string_view name) {
  const std::string lower = to_lower(trim(name));
  for (const uint8_t level : {2, 3, 4}) {
    if (lower == "x86-64-v" + std::to_string(level)) {
      return level;
    }
  }
  if (lower != "host") {
    throw UsageError(quote(name) + " is not host, x86-64-v2, x86-64-v3 or x86-64-v4");
  }
  return 0;
}

MonitorFlags::MonitorFlags(CommandLine& line) {
  const auto set_baseline = [this](const std::string& value) {
    parse_cpu_baseline(value);
    cpu_baseline_ = value;
  };
  const auto set_iops = [this](const std::string& value) {
    const std::optional<uint32_t> count = parse_integer<uint32_t>(trim(value));
    if (!count) {
      throw UsageError(quote(value) + " is not a whole number");
    }
    disk_iops_ = *count;
  };
  line.option("--disk-bandwidth", "SIZE", size_setter(disk_bandwidth_),
              "The most that each disk moves in a second (no limit)");
  line.option("--disk-iops", "N", set_iops,
              "The most requests to each disk in a second (no limit)");
  line.option("--cpu-baseline", "NAME", set_baseline,
              "What guests see of the CPU: host, or x86-64-v2, v3 or v4 (host)");
  line.flag("--share-pages", shares_pages_,
            "Let tenants, who must trust each other, map the same images and templates");
  line.flag("--unconfined", unconfined_,
            "Confine neither monitors nor an emulated host; only for trusted guests");
}

HomeOptions MonitorFlags::options(Path home, Log log) const {
  HomeOptions options = unchecked_options(std::move(home), std::move(log));
  require_prerequisites(options);
  return options;
}

HomeOptions MonitorFlags::unchecked_options(Path home, Log log) const {
  if (unconfined_) {
    log(LogLevel::kWarning, "monitors_are_unconfined");
  }
  HomeOptions options{.path = std::move(home), .log = std::move(log)};
  options.disk_bytes_per_second = disk_bandwidth_;
  options.disk_operations_per_second = disk_iops_;
  options.cpu_level = parse_cpu_baseline(cpu_baseline_);
  options.unconfined = unconfined_;
  options.shares_pages = shares_pages_;
  return options;
}

}  // namespace hutch::cli
