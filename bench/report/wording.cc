#include "bench/report/wording.h"

#include "base/format.h"
#include "base/size.h"
#include "base/text.h"

namespace hutch::bench {
namespace {

std::string format_memory(const http::Json& bytes) {
  return bytes.is<int64_t>() ? format_size(bytes.integer()) : format_setting(bytes);
}

}  // namespace

DisplayUnit display_unit(Unit unit) {
  constexpr auto kUnits =
      std::to_array<DisplayUnit>({{"ms", 1}, {"MiB", kMiB}, {"MiB/s", kMiB}, {"", 1}, {"%", 1}});
  return kUnits.at(static_cast<size_t>(unit));
}

std::string format_sample(double sample, Unit unit) {
  if (unit == Unit::kCount) {
    return fmt::format("{:.0f}", sample);
  }
  const auto [name, size] = display_unit(unit);
  const double value = sample / size;
  return fmt::format("{:.{}f} {}", value, value < 1 ? 3 : value < 10 ? 2 : 1, name);
}

std::string format_estimate(const Estimate& estimate) {
  return fmt::format("{0:.{3}f} [{1:.{3}f}, {2:.{3}f}]", estimate.value, estimate.low,
                     estimate.high, estimate.value < 0.1 ? 3 : 2);
}

std::string_view verdict_name(Verdict verdict) {
  constexpr std::array kNames{"no difference", "unclear", "lower", "higher"};
  return kNames.at(static_cast<size_t>(verdict));
}

std::string format_counts(const Series& series) {
  std::vector<std::string> parts;
  for (const Samples& events : series.counts) {
    parts.push_back(fmt::format("{:.0f} {}", events.mean(), events.metric.description));
  }
  return join(parts, ", ");
}

std::string format_setting(const http::Json& value) {
  if (value.is_null()) {
    return "unknown";
  }
  return value.is<std::string>() ? value.text() : value.dump();
}

std::string clients_suffix(uint32_t clients) {
  return clients == 1 ? "" : fmt::format(", {} clients", clients);
}

std::vector<std::string> describe(const Report& report) {
  const auto field = [&](std::string_view name) { return format_setting(report.setting[name]); };
  const http::Json& machine = report.setting["machine"];
  std::vector<std::string> lines{
      fmt::format("Hutch {}, commit {}, on {} host ({})", field("version"), field("commit"),
                  field("host") == "emulated" ? "an emulated" : "a " + field("host"),
                  field("cpuModel")),
      fmt::format("Guest: {}{} vCPU, {}, kernel {}",
                  report.setting["image"].is_null() ? "" : "image " + field("image") + ", ",
                  field("cpus"), format_memory(report.setting["memory"]), field("guestKernel"))};
  for (const Result& peer : std::span(report.levels.front().results).subspan(1)) {
    lines.push_back(fmt::format("{}: {}", peer.name, peer.version));
  }
  if (!machine.is_null()) {
    lines.push_back(fmt::format("Run from: {}, {} cores, {}, Linux {}",
                                format_setting(machine["cpuModel"]),
                                format_setting(machine["cores"]), format_memory(machine["memory"]),
                                format_setting(machine["kernel"])));
  }
  lines.push_back(fmt::format("Date: {}. Rounds: {}", field("date"), report.rounds));
  lines.push_back("Command line: " + field("commandLine"));
  if (field("host") == "emulated") {
    lines.emplace_back("These times are emulated, and say nothing about hardware.");
  }
  return lines;
}

std::string explain_ratios(uint32_t rounds) {
  if (rounds < samples_needed(50)) {
    return fmt::format("Medians and ratios need at least {} rounds.", samples_needed(50));
  }
  return "A ratio is of medians, with its 95% confidence interval. It is \"unclear\" if the "
         "interval\nexcludes 1, but one of so many ratios may do that by chance. More rounds "
         "settle it.";
}

}  // namespace hutch::bench
