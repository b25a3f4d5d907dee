#include "guest-agent/processes/standard_streams.h"

#include <sys/ioctl.h>
#include <termios.h>

#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"

namespace hutch::agent {
namespace {

void give_to(uid_t owner, const Fd& file) {
  check(::fchown(file.get(), owner, static_cast<gid_t>(-1)), "give a stream to user {}", owner);
}

void share_pipe(Fd& agent_end, const Fd& child_end, uid_t owner) {
  check(::fcntl(agent_end.get(), F_SETFL, O_NONBLOCK), "set a pipe's flags");
  give_to(owner, child_end);
}

void make_output_pipe(Fd& agent_end, Fd& child_end, uid_t owner) {
  Pipe pipe = make_pipe();
  agent_end = std::move(pipe.reader);
  child_end = std::move(pipe.writer);
  share_pipe(agent_end, child_end, owner);
}

}  // namespace

StandardStreams make_pipes(bool with_input, uid_t owner) {
  StandardStreams streams;
  make_output_pipe(streams.agent.out, streams.child.out, owner);
  make_output_pipe(streams.agent.err, streams.child.err, owner);
  if (with_input) {
    Pipe pipe = make_pipe();
    streams.agent.in = std::move(pipe.writer);
    streams.child.in = std::move(pipe.reader);
    share_pipe(streams.agent.in, streams.child.in, owner);
  } else {
    // The agent's standard input is /dev/null.
    streams.child.in = duplicate(STDIN_FILENO);
  }
  return streams;
}

StandardStreams make_terminal(TerminalSize size, uid_t owner) {
  Fd master = open_file("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK);
  const int locked = 0;
  check(::ioctl(master.get(), TIOCSPTLCK, &locked), "unlock a terminal");
  Fd peer(
      check(::ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal"));
  give_to(owner, peer);
  resize_terminal(master.get(), size);

  // So that backspace erases a whole character.
  termios settings{};
  check(::tcgetattr(peer.get(), &settings), "read a terminal's settings");
  settings.c_iflag |= IUTF8;
  check(::tcsetattr(peer.get(), TCSANOW, &settings), "set up a terminal");

  return {
      .agent = {.in = duplicate(master.get()), .out = duplicate(master.get())},
      .child = {.in = duplicate(peer.get()), .out = duplicate(peer.get()), .err = std::move(peer)},
      .terminal = std::move(master)};
}

void resize_terminal(int terminal, TerminalSize size) {
  const winsize window{.ws_row = size.rows, .ws_col = size.columns};
  check(::ioctl(terminal, TIOCSWINSZ, &window), "resize a terminal");
}

}  // namespace hutch::agent
