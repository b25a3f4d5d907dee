#pragma once

#include <sys/types.h>

#include "hutch/fd.h"
#include "hutch/process_types.h"

namespace hutch::agent {

// Both ends of a new process's standard streams.
struct StandardStreams {
  struct Ends {
    Fd in;
    Fd out;
    Fd err;
  };

  // Non-blocking. There is no `in` for an empty input, and no `err` on a terminal.
  Ends agent;
  Ends child;
  Fd terminal;
};

// The child's ends belong to `owner`, who could not open /dev/stdout otherwise.
StandardStreams make_pipes(bool with_input, uid_t owner);
StandardStreams make_terminal(TerminalSize size, uid_t owner);

void resize_terminal(int terminal, TerminalSize size);

}  // namespace hutch::agent
