#include "base/format.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int watch(CommandLine& line) {
  std::string name;
  std::optional<std::string> path;
  http::Query query;
  bool as_json = false;
  line.argument("NAME", name, kSandboxHelp);
  line.optional_argument("PATH", path, "The folder (the working folder)");
  line.option("--exclude", "PATTERN", query_parameter(query, "exclude"),
              "Leave out what this line of a .gitignore would; may be repeated");
  line.option("-u,--user", "USER", query_parameter(query, "user"),
              "Whom to act as in the sandbox (user)");
  line.flag("--json", as_json, "Print a line of JSON for each change");
  line.parse();
  query.emplace_back("path", path.value_or("."));

  client::Client service = connect();
  client::EventStream events(
      client::RemoteSandbox(service, name).open({{"folder", "watch"}, query}), "the watch");
  for (;;) {
    const Json event = events.next();
    const Json& change = event["change"];
    if (event["type"].text() == "start") {
      warn("watching " + printable(path.value_or(".")));
    } else if (!change.is_null()) {
      print(as_json
                ? change.dump() + "\n"
                : fmt::format("{} {}{}\n", change["type"].text(), printable(change["path"].text()),
                              change["isDirectory"].flag() ? "/" : ""));
    }
  }
}

}  // namespace hutch::cli
