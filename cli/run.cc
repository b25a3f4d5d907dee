#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/foreground.h"
#include "cli/progress.h"
#include "cli/sandbox_options.h"
#include "client/leased_sandbox.h"

namespace hutch::cli {

int run(CommandLine& line) {
  Json options = Json::Object{{"leaseSeconds", client::LeasedSandbox::kTerm.count()}};
  add_sandbox_options(line, options);
  ForegroundCommand command(line);
  line.flag("--rm", [] {}, "Not needed: the sandbox is always stopped");
  std::vector<std::string> argv;
  line.command(argv);
  line.parse();
  command.body.set("argv", argv);

  client::Client service = connect();
  // Signals are blocked only after the create, so that Ctrl-C during it simply ends this program.
  const Json created = create_with_progress(service, options);
  const Signals signals = hold_foreground_signals();
  const client::LeasedSandbox sandbox(client::RemoteSandbox(service, created["id"].text()));
  return run_in_foreground(sandbox.get(), command, signals);
}

}  // namespace hutch::cli
