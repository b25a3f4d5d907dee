#pragma once

#include "cli/command_line.h"
#include "cli/signals.h"
#include "client/remote_sandbox.h"

// Runs a guest's command as if it were this process: the command gets the standard streams and the
// signals, and its exit status becomes the program's.

namespace hutch::cli {

// The options that `run`, `exec`, `shell` and a batch job share.
struct ForegroundCommand {
  ForegroundCommand() = default;
  // A batch job has an --env for its whole sandbox instead.
  explicit ForegroundCommand(CommandLine& line, bool takes_env = true);

  // Says why the command was killed, if it was. Returns its status. `exit` is as the API gives it.
  int report(const Json& exit) const;

  Json body = Json::Object();
  bool on_terminal = false;
  bool outlives_connection = false;
};

// Whether the command need not be given an input.
bool stdin_is_null();

// Waits for some of the standard input. Empty at its end, and if it cannot be read, as in a
// background job or under nohup. Throws kCancelled once a stop is requested.
std::string_view read_stdin(std::span<char> buffer, const std::stop_token& stop);

// Blocks the signals that run_in_foreground() passes on. Call it before starting any thread.
Signals hold_foreground_signals();

// The first Ctrl-C goes to the command, and a second kills it. So does a closed stdout.
int run_in_foreground(const client::RemoteSandbox& sandbox, const ForegroundCommand& command,
                      const Signals& signals);

}  // namespace hutch::cli
