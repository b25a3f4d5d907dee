#include "sandbox/monitor/launcher.h"

#include <sys/syscall.h>

#include "base/fail.h"
#include "base/unix_socket.h"
#include "sandbox/prerequisites.h"

namespace hutch {

std::unique_ptr<Monitor> Launcher::launch(const RunFolder& folder, const Shape& shape,
                                          MonitorLifetime lifetime, uint64_t disks_in_memory) {
  // The last monitor may not be gone yet, and must not write to this one's log.
  ::unlink(folder.monitor_log().c_str());
  const Fd log = open_file(folder.monitor_log(), O_WRONLY | O_CREAT | O_APPEND);
  const Fd listener = listen_unix(folder.control_socket(), SOCK_SEQPACKET);
  Fd control = connect_unix(folder.control_socket(), SOCK_SEQPACKET);

  std::vector<std::string> argv{options_.assets.monitor};
  std::vector<int> fds{log.get(), log.get(), log.get(), listener.get()};
  static_assert(vmm::kControlListenerFd == 3 && vmm::kLifelineFd == 4);
  Pipe lifeline;
  if (lifetime == MonitorLifetime::kTiedToOwner) {
    lifeline = make_pipe();
    argv.emplace_back(vmm::kTiedFlag);
    fds.push_back(lifeline.reader.get());
  }
  if (options_.unconfined) {
    argv.emplace_back(vmm::kUnconfinedFlag);
  } else if (is_real_root()) {
    argv.emplace_back(vmm::kOwnUserFlag);
  }
  // For whoever reads the output of ps.
  argv.push_back(folder.path().filename());

  Quota quota = Quota::make(options_.cgroup, folder.path().filename(), shape, disks_in_memory);
  const Fd cgroup = quota.open();
  ChildProcess child;
  try {
    child = spawn(argv, fds, {.namespaces = !options_.unconfined, .cgroup = cgroup.get()});
  } catch (const Error&) {
    require_prerequisites(options_);
    throw;
  }
  auto process = std::make_unique<MonitorProcess>(std::move(child), std::move(quota),
                                                  std::move(lifeline.writer), folder, background_);
  return std::make_unique<Monitor>(std::move(process), std::move(control));
}

std::unique_ptr<Monitor> Launcher::adopt(const RunFolder& folder) {
  Fd control;
  try {
    control = connect_unix(folder.control_socket(), SOCK_SEQPACKET | SOCK_NONBLOCK);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kDisconnected || error.code() == ErrorCode::kFileNotFound) {
      return nullptr;
    }
    throw;
  }
  ucred peer{};
  socklen_t size = sizeof peer;
  check(::getsockopt(control.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify a monitor");
  Fd pidfd(static_cast<int>(::syscall(SYS_pidfd_open, peer.pid, 0)));
  if (!pidfd && errno == ESRCH) {
    return nullptr;
  }
  check(pidfd.get(), "adopt the monitor in {}", folder.path().native());

  auto process = std::make_unique<MonitorProcess>(ChildProcess{peer.pid, std::move(pidfd)},
                                                  Quota::of_process(options_.cgroup, peer.pid),
                                                  Fd(), folder, background_);
  return std::make_unique<Monitor>(std::move(process), std::move(control));
}

}  // namespace hutch
