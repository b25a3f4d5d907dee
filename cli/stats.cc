#include "base/format.h"
#include "base/size.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"

namespace hutch::cli {

namespace {

void print_stats(const Json& stats) {
  const auto cpu = [](const Json& load) {
    return fmt::format("{:.0f}%", load["cpuPercent"].number());
  };
  const auto cost = [](const Json& load) {
    return fmt::format("${:.4f}", load["costPerHour"].number());
  };
  const auto size = [](const Json& bytes) { return format_size(bytes.integer()); };
  std::vector<Row> rows{
      {"ID", "NAME", "OWNER", "CPU", "MEMORY", "OF", "STORED", "SENT", "RECEIVED", "AN HOUR"}};
  for (const Json& load : stats["busiest"].items()) {
    rows.push_back({load["id"].text(), text_or_dash(load["name"]), load["owner"].text(), cpu(load),
                    size(load["memoryUsed"]), size(load["memory"]), size(load["storedBytes"]),
                    size(load["bytesSent"]), size(load["bytesReceived"]), cost(load)});
  }
  print_table(rows);
  const Json& now = stats["now"];
  print(fmt::format(
      "\n{} of {} sandboxes are running, with {} of a CPU and {} of memory, for {} an hour.\n",
      now["running"].integer(), stats["sandboxes"].integer(), cpu(now), size(now["memoryUsed"]),
      cost(now)));
}

}  // namespace

int stats(CommandLine& line) {
  http::Query query{{"limit", "1000"}};
  std::optional<std::string> name;
  bool as_json = false;
  line.optional_argument("NAME", name, "Only this sandbox's line");
  line.option("--owner", "OWNER", query_parameter(query, "owner"), "Only this tenant's sandboxes");
  line.flag("--json", as_json, "Print JSON");
  line.parse();
  if (name) {
    query.emplace_back("sandbox", *name);
  }

  const Json stats = connect().request("GET", {{"v1", "stats"}, query});
  if (as_json) {
    print_json(stats);
  } else {
    print_stats(stats);
  }
  return 0;
}

}  // namespace hutch::cli
