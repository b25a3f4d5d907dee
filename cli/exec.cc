#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/foreground.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int exec(CommandLine& line) {
  std::string name;
  line.argument("NAME", name, kSandboxHelp);
  ForegroundCommand command(line);
  std::vector<std::string> argv;
  line.command(argv);
  line.parse();
  command.body.set("argv", argv);

  client::Client service = connect();
  return run_in_foreground({service, name}, command, hold_foreground_signals());
}

}  // namespace hutch::cli
