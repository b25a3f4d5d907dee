#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int write(CommandLine& line) {
  std::string name;
  std::string path;
  std::optional<std::string> user;
  std::optional<std::string> mode;
  line.argument("NAME", name, kSandboxHelp);
  line.argument("PATH", path, "The file, from the working folder; missing folders are made");
  line.option("-u,--user", "USER", user, "Whom to write it as (user)");
  line.option("--mode", "OCTAL", mode, "Its permissions (those it has, or 644)");
  line.parse();
  http::Query query{{"path", path}, {"user", user.value_or("")}};
  if (mode) {
    query.emplace_back("mode", *mode);
  }

  client::Client service = connect();
  client::RemoteSandbox(service, name).write_file(query, client::read_from(STDIN_FILENO));
  return 0;
}

}  // namespace hutch::cli
