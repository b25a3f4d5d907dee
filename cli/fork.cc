#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int fork(CommandLine& line) {
  Json options = Json::Object();
  std::string name;
  bool as_json = false;
  line.argument("NAME", name, kSandboxHelp);
  line.option("-n,--count", "N", number_field(options, "count"), "How many copies, 1 to 100 (1)");
  line.option("--label", "KEY=VALUE", pair_field(options, "labels"),
              "Label the copies; may be repeated");
  add_lease_option(line, options);
  line.flag("--json", as_json, "Print all about the copies, as JSON");
  line.parse();

  client::Client service = connect();
  const Json reply = client::RemoteSandbox(service, name).request("POST", {{"fork"}}, options);
  if (as_json) {
    print_json(reply["sandboxes"]);
    return 0;
  }
  for (const Json& copy : reply["sandboxes"].items()) {
    print(copy["id"].text() + "\n");
  }
  return 0;
}

}  // namespace hutch::cli
