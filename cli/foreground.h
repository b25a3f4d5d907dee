#pragma once

#include "cli/command_line.h"
#include "cli/signals.h"
#include "client/remote_sandbox.h"

// A guest's command in the place of this process: it gets the standard streams and the signals, and
// gives the exit status.

namespace hutch::cli {

// The options that `run`, `exec` and `shell` share.
struct ForegroundCommand {
  explicit ForegroundCommand(CommandLine& line);

  Json body = Json::Object();
  bool on_terminal = false;
};

Signals hold_foreground_signals();

// The first Ctrl-C goes to the command, and a second kills it. So does a closed stdout.
int run_in_foreground(const client::RemoteSandbox& sandbox, const ForegroundCommand& command,
                      const Signals& signals);

}  // namespace hutch::cli
