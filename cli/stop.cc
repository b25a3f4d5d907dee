#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int stop(CommandLine& line) {
  std::vector<std::string> names;
  line.arguments("NAME", names, kSandboxHelp);
  line.parse();

  client::Client service = connect();
  int status = 0;
  for (const std::string& name : names) {
    try {
      client::RemoteSandbox(service, name).stop();
    } catch (const Error& error) {
      warn(error.what());
      status = 1;
    }
  }
  return status;
}

}  // namespace hutch::cli
