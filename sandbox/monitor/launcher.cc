#include "sandbox/monitor/launcher.h"

#include <poll.h>
#include <sys/syscall.h>

#include <thread>

#include "base/fail.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "sandbox/prerequisites.h"

namespace hutch {
namespace {

constexpr auto kTimeToListen = std::chrono::seconds(10);
constexpr auto kAdoptRetryInterval = std::chrono::milliseconds(20);

// Returns an empty Fd if nothing listens. A killed monitor keeps its socket, and accepts nothing,
// until the kernel has freed its memory. The backlog may fill meanwhile, so retry when it is full.
Fd connect_if_served(const Path& socket) {
  for (const Deadline deadline = Clock::now() + kMonitorExitTimeout;;
       std::this_thread::sleep_for(kAdoptRetryInterval)) {
    try {
      return connect_unix(socket, SOCK_SEQPACKET | SOCK_NONBLOCK);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kDisconnected || error.code() == ErrorCode::kFileNotFound) {
        return {};
      }
      if (error.code() != ErrorCode::kUnavailable || Clock::now() >= deadline) {
        throw;
      }
    }
  }
}

// The result has no pidfd if the peer has ended, or is not visible in our PID namespace.
ChildProcess peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  check(::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify a monitor");
  Fd pidfd(static_cast<int>(::syscall(SYS_pidfd_open, peer.pid, 0)));
  if (!pidfd && errno != ESRCH && errno != EINVAL && errno != ENOENT) {
    check(-1, "adopt a monitor");
  }
  return {peer.pid, std::move(pidfd)};
}

bool is_monitor_of(const ChildProcess& process, const Path& program, const RunFolder& folder) try {
  if (!process.pidfd) {
    return false;
  }
  const std::string command = read_file(fmt::format("/proc/{}/cmdline", process.pid));
  const std::vector<std::string_view> argv = split(command, '\0');
  // The pidfd is polled last: if the process still lives, its pid cannot have been reused while we
  // read the command line.
  return !argv.empty() && Path(argv.front()).filename() == program.filename() &&
         argv.back() == folder.path().filename().native() &&
         !wait_ready(process.pidfd.get(), POLLIN, {});
} catch (const Error&) {
  return false;
}

}  // namespace

std::unique_ptr<Monitor> Launcher::launch(const RunFolder& folder, const Shape& shape,
                                          MonitorLifetime lifetime, uint64_t disks_in_memory) {
  // Make a new file, since the last monitor may not be gone yet, and must not write to this log.
  ::unlink(folder.monitor_log().c_str());
  const Fd log = open_file(folder.monitor_log(), O_WRONLY | O_CREAT | O_APPEND);
  const Fd listener = listen_unix(folder.control_socket(), SOCK_SEQPACKET);
  Fd control = connect_unix(folder.control_socket(), SOCK_SEQPACKET);

  std::vector<std::string> argv{options_.assets.monitor};
  std::vector<int> fds{log.get(), log.get(), log.get(), listener.get()};
  static_assert(vmm::kControlListenerFd == 3 && vmm::kLifelineFd == 4);
  Pipe pipe;
  CloseOnFork lifeline;
  if (lifetime == MonitorLifetime::kTiedToSupervisor) {
    lifeline = CloseOnFork([&] { return std::move((pipe = make_pipe()).writer); });
    argv.emplace_back(vmm::kTiedFlag);
    fds.push_back(pipe.reader.get());
  }
  if (options_.unconfined) {
    argv.emplace_back(vmm::kUnconfinedFlag);
  } else if (is_real_root()) {
    argv.emplace_back(vmm::kOwnUserFlag);
  }
  // The sandbox's id comes last, for is_monitor_of() and for whoever reads the output of ps.
  argv.push_back(folder.path().filename());

  CgroupLimits limits =
      CgroupLimits::make(options_.cgroup, folder.path().filename(), shape, disks_in_memory);
  const Fd cgroup = limits.open();
  ChildProcess child;
  try {
    child = spawner_.spawn(argv, fds, {.namespaces = !options_.unconfined, .cgroup = cgroup.get()});
  } catch (const Error&) {
    require_prerequisites(options_);
    throw;
  }
  auto process = std::make_unique<MonitorProcess>(std::move(child), std::move(limits),
                                                  std::move(lifeline), folder, reaper_);
  return std::make_unique<Monitor>(std::move(process), std::move(control));
}

std::unique_ptr<Monitor> Launcher::adopt(const RunFolder& folder) {
  // SO_PEERCRED names the process that last called listen(). Until a new monitor has done so, that
  // is the supervisor that made the socket, whose pid may have been reused. And a dying monitor has
  // no command line left to identify it by. Both states pass, so retry.
  for (const Deadline deadline = Clock::now() + kTimeToListen; Clock::now() < deadline;
       std::this_thread::sleep_for(kAdoptRetryInterval)) {
    Fd control = connect_if_served(folder.control_socket());
    if (!control) {
      return nullptr;
    }
    ChildProcess peer = peer_of(control.get());
    if (is_monitor_of(peer, options_.assets.monitor, folder)) {
      CgroupLimits limits = CgroupLimits::of_process(options_.cgroup, peer.pid);
      auto process = std::make_unique<MonitorProcess>(std::move(peer), std::move(limits),
                                                      CloseOnFork(), folder, reaper_);
      process->recall_duration();
      return std::make_unique<Monitor>(std::move(process), std::move(control));
    }
  }
  fail(ErrorCode::kConflict,
       "{} is served by a process that cannot be identified as the sandbox's monitor, such as one "
       "in another container; open the sandbox where it was started",
       folder.control_socket().native());
}

}  // namespace hutch
