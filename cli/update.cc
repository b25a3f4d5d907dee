#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int update(CommandLine& line) {
  Json changes = Json::Object();
  std::string name;
  std::vector<std::string> removed_labels;
  bool as_json = false;
  line.argument("NAME", name, kSandboxHelp);
  add_policy_options(line, changes);
  line.option("--remove-label", "KEY", removed_labels, "Take a label off; may be repeated");
  line.option("--lease", "SECONDS", number_field(changes, "leaseSeconds"),
              "A new lease from now, or none if 0");
  line.flag("--json", as_json, "Print all about it, as JSON");
  line.parse();
  changes.set("removeLabels", removed_labels);

  client::Client service = connect();
  const Json sandbox = client::RemoteSandbox(service, name).request("PATCH", {}, changes);
  if (as_json) {
    print_json(sandbox);
  }
  return 0;
}

}  // namespace hutch::cli
