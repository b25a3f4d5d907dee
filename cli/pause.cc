#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/each.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int pause(CommandLine& line) {
  std::vector<std::string> names;
  line.optional_arguments("NAME", names, kSandboxHelp);
  line.parse();

  client::Client service = connect();
  return for_each_name(names, [&](const std::string& name) {
    client::RemoteSandbox(service, name).request("POST", {{"pause"}});
  });
}

}  // namespace hutch::cli
