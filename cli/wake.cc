#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/each.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int wake(CommandLine& line) {
  std::vector<std::string> names;
  bool cold = false;
  line.arguments("NAME", names, kSandboxHelp);
  line.flag("--cold", cold, "Boot its disk afresh: the files stay, and the processes go");
  line.parse();

  client::Client service = connect();
  return for_each_name(names, [&](const std::string& name) {
    client::RemoteSandbox(service, name).request("POST", {{"wake"}}, Json::Object{{"cold", cold}});
  });
}

}  // namespace hutch::cli
