#include "guest-agent/processes/serving.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"

namespace hutch::agent {
namespace {

int socket_option(const Fd& socket, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  ::getsockopt(socket.get(), SOL_SOCKET, name, &value, &size);
  return value;
}

bool listens(pid_t pid) {
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", pid), gone), end;
       entry != end; entry.increment(gone)) {
    if (!std::filesystem::read_symlink(*entry, gone).native().starts_with("socket:")) {
      continue;
    }
    const int number = parse_integer<int>(entry->path().filename().native()).value_or(-1);
    const Fd socket(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), number, 0)));
    if (socket_option(socket, SO_ACCEPTCONN) != 0 &&
        socket_option(socket, SO_PROTOCOL) == IPPROTO_TCP) {
      return true;
    }
  }
  return false;
}

// The file starts with the number of the system call that the process is in: see
// proc_pid_syscall(5).
bool sleeps(pid_t pid) {
  const Fd file(::open(fmt::format("/proc/{}/syscall", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 8> start{};
  if (::read(file.get(), start.data(), start.size()) <= 0) {
    return false;
  }
  const std::string_view text(start.data(), start.size());
  const int call = parse_integer<int>(text.substr(0, text.find(' '))).value_or(-1);
  return call == SYS_nanosleep || call == SYS_clock_nanosleep;
}

}  // namespace

bool only_serve(const std::vector<pid_t>& processes) {
  bool has_listener = false;
  for (const pid_t pid : processes) {
    if (listens(pid)) {
      has_listener = true;
    } else if (sleeps(pid)) {
      return false;
    }
  }
  return has_listener;
}

}  // namespace hutch::agent
