#include "base/format.h"
#include "base/size.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"

namespace hutch::cli {

namespace {

Row usage_row(std::string id, std::string name, const Json& usage) {
  const auto figure = [&](std::string_view field) {
    return fmt::format("{:.1f}", usage[field].number());
  };
  return {std::move(id),
          std::move(name),
          usage["runs"].dump(),
          figure("cpuSeconds"),
          figure("billedCpuSeconds"),
          figure("memoryGibSeconds"),
          format_size(usage["storedBytes"].integer()),
          format_size(usage["bytesSent"].integer()),
          format_size(usage["bytesReceived"].integer()),
          fmt::format("${:.4f}", usage["cost"]["total"].number())};
}

void print_report(const Json& report) {
  std::vector<Row> rows{{"ID", "NAME", "RUNS", "CPU-S", "BILLED CPU-S", "GIB-S", "STORED", "SENT",
                         "RECEIVED", "COST"}};
  for (const Json& sandbox : report["sandboxes"].items()) {
    rows.push_back(usage_row(sandbox["id"].text(), text_or_dash(sandbox["name"]), sandbox));
  }
  rows.push_back(usage_row("total", "", report["total"]));
  print_table(rows);
  const Json& rates = report["rates"];
  print(fmt::format("\nAt ${} a vCPU-hour, ${} a GiB-hour of memory and ${} a GiB-month stored.\n",
                    rates["vcpuHour"].number(), rates["memoryGibHour"].number(),
                    rates["storageGibMonth"].number()));
}

}  // namespace

int usage(CommandLine& line) {
  http::Query query;
  std::optional<std::string> name;
  bool as_json = false;
  line.optional_argument("NAME", name, "Only this sandbox. Its id will do after it has stopped");
  line.option("--since", "DATE", query_parameter(query, "since"),
              "Such as 2026-01-31, or an RFC 3339 time");
  line.option("--owner", "OWNER", query_parameter(query, "owner"), "Only what this tenant used");
  line.option("--cpu-rate", "DOLLARS", query_parameter(query, "vcpuHour"),
              "Price a vCPU-hour at this instead");
  line.option("--memory-rate", "DOLLARS", query_parameter(query, "memoryGibHour"),
              "Likewise a GiB-hour");
  line.option("--storage-rate", "DOLLARS", query_parameter(query, "storageGibMonth"),
              "Likewise a GiB-month");
  line.flag("--json", as_json, "Print JSON");
  line.parse();
  if (name) {
    query.emplace_back("sandbox", *name);
  }

  const Json report = connect().request("GET", {{"v1", "usage"}, query});
  if (as_json) {
    print_json(report);
  } else {
    print_report(report);
  }
  return 0;
}

}  // namespace hutch::cli
