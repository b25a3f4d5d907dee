#include "cli/fleet_flags.h"

#include "base/format.h"
#include "service/fleet/spares.h"

namespace hutch::cli {

FleetFlags::FleetFlags(CommandLine& line) {
  const auto add_rate = [&](const std::string& flag, double& rate, std::string_view unit) {
    const auto set = [&rate](const std::string& value) {
      rate = parse_number(value);
      if (rate < 0 || rate > kMaxRate) {
        throw UsageError(fmt::format("a rate must be from 0 to {} dollars", kMaxRate));
      }
    };
    line.option(flag, "DOLLARS", set, fmt::format("The price of {} ({})", unit, rate));
  };
  const auto add_floor = [&](const std::string& flag, uint64_t& floor, std::string_view what) {
    line.option(flag, "SIZE", size_setter(floor),
                fmt::format("Refuse {} when the host has less ({})", what, format_size(floor)));
  };
  add_rate("--cpu-rate", rates_.vcpu_hour, "a vCPU-hour");
  add_rate("--memory-rate", rates_.memory_gib_hour, "a GiB-hour of memory");
  add_rate("--storage-rate", rates_.storage_gib_month, "a GiB-month stored");
  add_floor("--min-free-memory", admission_.min_free_memory, "creates, forks and wakes");
  add_floor("--min-free-disk", admission_.min_free_disk, "creates, forks and snapshots");
  line.option("--max-spares", "N", integer_setter(max_spares_, 0, kMaxSpares),
              fmt::format("Sandboxes kept started ahead ({})", max_spares_));
  line.option("--max-events", "N", integer_setter(max_events_, 1, 100'000'000),
              fmt::format("Events of each type that are kept for each tenant ({})", max_events_));
  line.option("--template-disk", "SIZE", size_setter(template_budget_),
              fmt::format("The disk space for templates ({})", format_size(template_budget_)));
  line.option(
      "--registry-mirror", "URL", [this](const std::string& url) { registry_mirror_ = url; },
      "Pull Docker Hub's images from this registry");
}

FleetOptions FleetFlags::options(HomeOptions home) const {
  home.template_budget = template_budget_;
  return {.home = std::move(home),
          .rates = rates_,
          .admission = admission_,
          .max_spares = max_spares_,
          .max_events = max_events_,
          .registry_mirror = registry_mirror_};
}

}  // namespace hutch::cli
