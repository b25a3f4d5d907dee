#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/foreground.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int shell(CommandLine& line) {
  std::string name;
  line.argument("NAME", name, kSandboxHelp);
  ForegroundCommand command(line);
  line.parse();
  command.body.set("command", "command -v bash >/dev/null && exec bash; exec sh");
  command.on_terminal = command.on_terminal || isatty(STDIN_FILENO) == 1;

  client::Client service = connect();
  return run_in_foreground({service, name}, command, hold_foreground_signals());
}

}  // namespace hutch::cli
