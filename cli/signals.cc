#include "cli/signals.h"

#include <poll.h>
#include <sys/signalfd.h>

#include <cstdlib>

#include "base/fail.h"
#include "base/io.h"

namespace hutch::cli {

namespace {

bool is_ignored(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

}  // namespace

void die_by(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  std::raise(signal);
  std::_Exit(128 + signal);
}

Signals::Signals(std::initializer_list<int> wanted) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : wanted) {
    // Under nohup a hang-up is meant to go unnoticed.
    if (signal != SIGHUP || !is_ignored(signal)) {
      sigaddset(&set, signal);
    }
  }
  fd_ = Fd(check(signalfd(-1, &set, SFD_CLOEXEC), "watch for signals"));
  sigaddset(&set, SIGPIPE);
  // With SIGTTIN blocked, a background read of the terminal fails with EIO instead of stopping the
  // program.
  sigaddset(&set, SIGTTIN);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

int Signals::next(const std::stop_token& stop) const {
  try {
    wait_ready(fd(), POLLIN, kNoDeadline, stop);
  } catch (const Error&) {
    return 0;
  }
  signalfd_siginfo info{};
  read_exact(fd(), mutable_bytes_of(info));
  return static_cast<int>(info.ssi_signo);
}

}  // namespace hutch::cli
