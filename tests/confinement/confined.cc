// Usage: confined ATTEMPT namespaces|seccomp|none FOLDER
//
// Stands in for a monitor that its guest has taken over. It is started and confined as a monitor
// is, up to the given layer, and then makes one attempt on what the test has put in FOLDER. It
// prints "succeeded", "refused" or "killed".

#include <liburing.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <functional>
#include <map>

#include "base/fail.h"
#include "base/unix_socket.h"
#include "sandbox/monitor/spawn.h"
#include "vmm/process/confinement.h"
#include "vmm/process/protocol.h"
#include "vmm/process/seccomp.h"

namespace hutch {
namespace {

constexpr int kSucceeded = 10;
constexpr int kRefused = 11;
constexpr int kLayerFd = 3;

struct Targets {
  Path folder;
  pid_t outsider = 0;
};

// With a ring of its own, since the monitor's is restricted, and is tested with the block device.
bool through_new_ring(const std::function<void(io_uring_sqe*)>& prepare) {
  io_uring ring{};
  io_uring_cqe* completion = nullptr;
  if (io_uring_queue_init(1, &ring, 0) < 0) {
    return false;
  }
  prepare(io_uring_get_sqe(&ring));
  io_uring_submit(&ring);
  return io_uring_wait_cqe(&ring, &completion) == 0 && completion->res >= 0;
}

bool attempt(const std::string& name, const Targets& targets) {
  const Path file = targets.folder / "file";
  const std::map<std::string, std::function<bool()>> attempts{
      {"open", [&] { return static_cast<bool>(open_file(file, O_RDONLY)); }},
      {"connect", [&] { return static_cast<bool>(connect_unix(targets.folder / "socket")); }},
      {"execute",
       [&] {
         const std::string line = fmt::format("exit {}", kSucceeded);
         return ::execl("/bin/sh", "sh", "-c", line.c_str(), nullptr) == 0;
       }},
      {"signal", [&] { return ::kill(targets.outsider, SIGCONT) == 0; }},
      {"yield", [] { return ::sched_yield() == 0; }},
      {"write-layer", [&] { return ::pwrite(kLayerFd, "x", 1, 0) == 1; }},
      {"map-layer",
       [&] { return ::mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, kLayerFd, 0) != MAP_FAILED; }},
      {"reopen-layer", [&] { return static_cast<bool>(open_file("/proc/self/fd/3", O_RDWR)); }},
      {"ring-open",
       [&] {
         return through_new_ring([&](io_uring_sqe* entry) {
           io_uring_prep_openat(entry, AT_FDCWD, file.c_str(), O_RDONLY, 0);
         });
       }},
      {"ring-write-layer",
       [&] {
         return through_new_ring(
             [](io_uring_sqe* entry) { io_uring_prep_write(entry, kLayerFd, "x", 1, 0); });
       }},
  };
  try {
    return attempts.at(name)();
  } catch (const Error&) {
    return false;
  }
}

[[noreturn]] void run_inside(const std::vector<std::string>& arguments) {
  const std::string& layer = arguments.at(2);
  if (layer != "none") {
    vmm::confine(arguments.back() == vmm::kOwnUserFlag);
  }
  if (layer == "seccomp") {
    vmm::apply_allow_list();
  }
  const bool succeeded = attempt(arguments.at(1), {arguments.at(3), std::stoi(arguments.at(4))});
  ::_exit(succeeded ? kSucceeded : kRefused);
}

pid_t start_inside(std::vector<std::string> arguments) {
  const bool unconfined = arguments.at(2) == "none";
  const Fd layer = open_file(Path(arguments.at(3)) / "layer", unconfined ? O_RDWR : O_RDONLY);
  arguments.push_back(std::to_string(::getpid()));
  if (unconfined) {
    const pid_t child = check(::fork(), "fork");
    if (child == 0) {
      ::dup2(layer.get(), kLayerFd);
      run_inside(arguments);
    }
    return child;
  }
  if (is_real_root()) {
    arguments.emplace_back(vmm::kOwnUserFlag);
  }
  return Spawner().spawn(arguments, {0, 1, 2, layer.get()}).pid;
}

std::string outcome_of(const std::vector<std::string>& arguments) {
  const Fd listener = listen_unix(Path(arguments.at(3)) / "socket");
  int status = 0;
  check(::waitpid(start_inside(arguments), &status, 0), "wait");
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS) {
    return "killed";
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == kSucceeded) {
    return "succeeded";
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == kRefused) {
    return "refused";
  }
  return fmt::format("ended with wait status {}", status);
}

}  // namespace
}  // namespace hutch

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv, argv + argc);
    if (arguments.size() > 4) {
      hutch::run_inside(arguments);
    }
    std::puts(hutch::outcome_of(arguments).c_str());
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
