#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/foreground.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int exec(CommandLine& line) {
  std::string name;
  line.argument("NAME", name, kSandboxHelp);
  ForegroundCommand command(line);
  bool detaches = false;
  line.flag("-d,--detach", detaches, "Start it as a job, and print the path of its log");
  std::vector<std::string> argv;
  line.command(argv);
  line.parse();
  command.body.set("argv", argv);

  client::Client service = connect();
  if (detaches) {
    command.body.set("job", true);
    command.body.set("pty", command.on_terminal ? Json(Json::Object()) : Json());
    const Json job =
        client::RemoteSandbox(service, name).request("POST", {{"processes"}}, command.body);
    print(printable(job["log"].text()) + "\n");
    return 0;
  }
  return run_in_foreground({service, name}, command, hold_foreground_signals());
}

}  // namespace hutch::cli
