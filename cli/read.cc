#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int read(CommandLine& line) {
  std::string name;
  std::string path;
  std::optional<std::string> user;
  line.argument("NAME", name, kSandboxHelp);
  line.argument("PATH", path, "The file, from the working folder");
  line.option("-u,--user", "USER", user, "Whom to read it as (user)");
  line.parse();

  client::Client service = connect();
  client::RemoteSandbox(service, name)
      .read_file({{"path", path}, {"user", user.value_or("")}}, client::write_to(STDOUT_FILENO));
  return 0;
}

}  // namespace hutch::cli
