#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int denials(CommandLine& line) {
  std::string name;
  bool as_json = false;
  line.argument("NAME", name, kSandboxHelp);
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  client::Client service = connect();
  const Json denials =
      client::RemoteSandbox(service, name).request("GET", {{"network", "denials"}})["denials"];
  if (as_json) {
    print_json(denials);
    return 0;
  }
  std::vector<Row> rows{{"LAST", "COUNT", "PROTOCOL", "NAME", "ADDRESS", "PORT", "REASON"}};
  for (const Json& denial : denials.items()) {
    rows.push_back({local_time(denial["lastAt"]), denial["count"].dump(), denial["protocol"].text(),
                    text_or_dash(denial["name"]), text_or_dash(denial["address"]),
                    denial["port"].is_null() ? "-" : denial["port"].dump(),
                    denial["reason"].text()});
  }
  print_table(rows);
  return 0;
}

}  // namespace hutch::cli
