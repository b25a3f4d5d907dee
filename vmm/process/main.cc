// hutch-vmm: one confined process around one machine. protocol.h says how it is started.

#include <malloc.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <span>

#include "base/file.h"
#include "base/privileges.h"
#include "vmm/process/confinement.h"
#include "vmm/process/control_server.h"
#include "vmm/process/seccomp.h"

namespace hutch::vmm {
namespace {

// Leaves the machine for the kernel to take apart, which is quicker, and cannot hang.
[[noreturn]] void exit_saying(std::string_view message, int status) {
  std::fwrite(message.data(), 1, message.size(), stderr);
  ::_exit(status);
}

[[noreturn]] void run(std::span<char*> arguments) {
  const auto has_flag = [&](std::string_view flag) {
    return std::ranges::find(arguments, flag) != arguments.end();
  };
  if (has_flag(kProbeFlag)) {
    confine(has_flag(kOwnUserFlag));
    exit_saying("", 0);
  }
  // Listening again makes this process the socket's peer (SO_PEERCRED), which is how a restarted
  // supervisor learns its pid.
  if (::listen(kControlListenerFd, 1) < 0) {
    exit_saying("hutch-vmm is started by Hutch itself; try `hutch vm`\n", 2);
  }
  // A heap for each thread would only add to the memory that every sandbox costs.
  ::mallopt(M_ARENA_MAX, 1);
  // On some kernels, the io_uring rings of all of a user's monitors count against this limit.
  raise_limit(RLIMIT_MEMLOCK);
  // Each vsock stream is a descriptor, and the usual soft limit is 1,024.
  raise_limit(RLIMIT_NOFILE);
  // If the host runs out of memory, losing one guest does less harm than losing the supervisor.
  write_file("/proc/self/oom_score_adj", "1000");
  // The kernel then reaps the process that each capture makes.
  std::signal(SIGCHLD, SIG_IGN);

  const HostFiles host;
  std::function<void()> apply_seccomp = [] {};
  if (!has_flag(kUnconfinedFlag)) {
    confine(has_flag(kOwnUserFlag));
    apply_seccomp = apply_allow_list;
  }
  Fd lifeline(has_flag(kTiedFlag) ? kLifelineFd : -1);
  ControlServer server(host, Fd(kControlListenerFd), std::move(lifeline), apply_seccomp);
  exit_saying(server.run(), 0);
}

}  // namespace
}  // namespace hutch::vmm

int main(int argc, char** argv) {
  try {
    hutch::vmm::run({argv, static_cast<size_t>(argc)});
  } catch (const std::exception& error) {
    hutch::vmm::exit_saying(error.what(), 1);
  }
}
