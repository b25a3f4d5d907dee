#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "hutch/fd.h"

// Running a program as root on the emulated host, over one connection to kCommandDestination.

namespace hutch::emulator {

struct Command {
  std::vector<std::string> arguments;
  // Where the emulated host has no such folder, the command starts in its root.
  std::string directory;

  static void fields(auto& self, auto& codec) { codec(self.arguments, self.directory); }
};

// Gets STDOUT_FILENO or STDERR_FILENO, and the next bytes that the command wrote there.
using OutputHandler = std::function<void(int stream, std::string_view bytes)>;

// Whether the caller's first SIGINT, SIGTERM or SIGHUP is passed on to the command.
enum class EndSignals : uint8_t { kPassOn, kLeaveAlone };

// Returns the exit status, as a shell would give it. `input` feeds the command, and may be -1.
int run_command(Fd connection, const Command& command, int input, const OutputHandler& on_output,
                EndSignals signals = EndSignals::kPassOn);

// The emulated host's side. The command is killed if the connection ends first. A malformed frame
// ends this connection and nothing else.
void serve_command(Fd connection);

// The kinds of frame between run_command() and serve_command().
enum CommandFrame : uint32_t {
  kStartFrame,   // The payload is a Command.
  kInputFrame,   // An empty payload ends the input.
  kSignalFrame,  // The subject is the signal.
  kOutputFrame,  // The subject is the stream.
  kExitFrame,    // The subject is the status.
};

}  // namespace hutch::emulator
