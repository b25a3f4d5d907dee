#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int resize(CommandLine& line) {
  Json shape = Json::Object();
  std::string name;
  bool as_json = false;
  line.argument("NAME", name, kSandboxHelp);
  line.option("--cpus", "N", number_field(shape, "cpus"),
              "Its vCPUs. It boots afresh: the files stay, and the processes go");
  line.option("--memory", "SIZE", text_field(shape, "memory"), "Its memory, likewise");
  line.option("--disk", "SIZE", text_field(shape, "disk"),
              "A larger disk. By itself, this keeps the processes");
  line.flag("--json", as_json, "Print all about it, as JSON");
  line.parse();
  if (shape.members().empty()) {
    line.refuse("give --cpus, --memory or --disk");
  }

  client::Client service = connect();
  const Json sandbox = client::RemoteSandbox(service, name).request("POST", {{"resize"}}, shape);
  if (as_json) {
    print_json(sandbox);
  }
  return 0;
}

}  // namespace hutch::cli
