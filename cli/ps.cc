#include "base/format.h"
#include "base/size.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"

namespace hutch::cli {

namespace {

Json::Array all_sandboxes(client::Client& service, const std::vector<std::string>& labels) {
  Json::Array sandboxes;
  Json cursor;
  do {
    http::Query query{{"limit", "1000"}};
    for (const std::string& label : labels) {
      query.emplace_back("label", label);
    }
    if (!cursor.is_null()) {
      query.emplace_back("cursor", cursor.text());
    }
    const Json page = service.request("GET", {{"v1", "sandboxes"}, query});
    const Json::Array& items = page["sandboxes"].items();
    sandboxes.insert(sandboxes.end(), items.begin(), items.end());
    cursor = page["nextCursor"];
  } while (!cursor.is_null());
  return sandboxes;
}

// Shows the reason for a pause only where the next call may be unable to wake the sandbox.
std::string describe_state(const Json& sandbox) {
  const std::string& state = sandbox["state"].text();
  const std::string reason = text_or_dash(sandbox["pauseReason"]);
  if (reason == "spending_cap") {
    return state + " (spending cap)";
  }
  if (reason == "quota") {
    return state + " (quota)";
  }
  return reason == "host_memory" ? state + " (host memory)" : state;
}

std::vector<Row> sandbox_table(const Json& sandboxes) {
  std::vector<Row> rows{{"ID", "NAME", "STATE", "CPUS", "MEMORY", "IMAGE", "CREATED"}};
  for (const Json& sandbox : sandboxes.items()) {
    rows.push_back({sandbox["id"].text(), text_or_dash(sandbox["name"]), describe_state(sandbox),
                    sandbox["cpus"].dump(), format_size(sandbox["memory"].integer()),
                    sandbox["image"].text(), local_time(sandbox["createdAt"])});
  }
  return rows;
}

std::vector<Row> process_table(const Json& processes) {
  std::vector<Row> rows{{"ID", "PID", "USER", "STATE", "STARTED", "COMMAND"}};
  for (const Json& process : processes.items()) {
    const Json& exit = process["exit"];
    rows.push_back({process["id"].text(), process["pid"].dump(), process["user"].text(),
                    exit.is_null() ? "running" : fmt::format("exit {}", exit["exitCode"].integer()),
                    local_time(process["startedAt"]), process["command"].text()});
  }
  return rows;
}

}  // namespace

int ps(CommandLine& line) {
  std::optional<std::string> name;
  std::vector<std::string> labels;
  bool ids_only = false;
  bool as_json = false;
  line.optional_argument("NAME", name, "List this sandbox's processes instead");
  line.option("--label", "KEY=VALUE", labels, "Only sandboxes with this label; may be repeated");
  line.flag("-a,--all", [] {}, "Not needed: paused sandboxes are always listed");
  line.flag("-q,--quiet", ids_only, "Print only ids");
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  client::Client service = connect();
  const Json listing =
      name ? client::RemoteSandbox(service, *name).request("GET", {{"processes"}})["processes"]
           : Json(all_sandboxes(service, labels));
  if (as_json) {
    print_json(listing);
  } else if (ids_only) {
    for (const Json& item : listing.items()) {
      print(printable(item["id"].text()) + "\n");
    }
  } else {
    print_table(name ? process_table(listing) : sandbox_table(listing));
  }
  return 0;
}

}  // namespace hutch::cli
