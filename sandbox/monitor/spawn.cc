#include "sandbox/monitor/spawn.h"

#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/child.h"
#include "base/clone.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/mapping.h"
#include "base/privileges.h"
#include "base/size.h"
#include "bundle/reader.h"

namespace hutch {
namespace {

// The child shares our memory until its execve(), so it must not allocate. All that it needs is
// prepared here, and it makes only system calls.
struct ChildPlan {
  Path executable;
  std::vector<char*> argv;
  std::vector<int> fds;
  bool maps_user = false;
  std::string uid_map;
  std::string gid_map;
  // What the child leaves for its parent.
  bool has_namespaces = false;
  int error = 0;
};

// The child begins with our descriptor table. With CLOSE_RANGE_UNSHARE, the kernel gives it a copy
// of only the part that stays open (close_range(2)).
bool unshare_descriptors(const std::vector<int>& kept) {
  const int end = kept.empty() ? 0 : std::ranges::max(kept) + 1;
  return ::close_range(end, ~0U, CLOSE_RANGE_UNSHARE) == 0;
}

bool write_proc_file(const char* path, std::string_view text) {
  const Fd file(::open(path, O_WRONLY | O_CLOEXEC));
  return file && ::write(file.get(), text.data(), text.size()) >= 0;
}

bool become_namespace_root(const ChildPlan& plan) {
  return write_proc_file("/proc/self/uid_map", plan.uid_map) &&
         write_proc_file("/proc/self/setgroups", "deny") &&
         write_proc_file("/proc/self/gid_map", plan.gid_map);
}

bool arrange_descriptors(std::span<int> fds) {
  const int count = static_cast<int>(fds.size());
  // First move the descriptors above the targets, since one may have the number that another is to
  // get.
  for (int& fd : fds) {
    fd = fd < count ? ::fcntl(fd, F_DUPFD, count) : fd;
  }
  for (int target = 0; target < count; ++target) {
    if (::dup2(fds[target], target) < 0) {
      return false;
    }
  }
  return ::close_range(count, ~0U, 0) == 0;
}

void run_child(void* argument) {
  ChildPlan& plan = *static_cast<ChildPlan*>(argument);
  plan.has_namespaces =
      unshare_descriptors(plan.fds) && (!plan.maps_user || become_namespace_root(plan));
  if (plan.has_namespaces && arrange_descriptors(plan.fds)) {
    ::setsid();
    std::array<char*, 1> no_environment{};
    ::execve(plan.executable.c_str(), plan.argv.data(), no_environment.data());
  }
  plan.error = errno;
  ::_exit(127);
}

}  // namespace

bool is_real_root() {
  return ::geteuid() == 0 && has_capabilities({CAP_SYS_ADMIN, CAP_SETUID, CAP_SETGID}) &&
         read_file("/proc/self/uid_map").ends_with(" 4294967295\n");
}

Spawner::Spawner() {
  for (Fd& slot : slots_) {
    slot = Fd(check(::fcntl(placeholder_.fd(), F_DUPFD_CLOEXEC, 0), "reserve a descriptor"));
  }
}

void Spawner::fill_slots(const std::vector<int>& fds) const {
  for (size_t index = 0; index < slots_.size(); ++index) {
    const int source = index < fds.size() ? fds[index] : placeholder_.fd();
    check(::dup3(source, slots_.at(index).get(), O_CLOEXEC), "duplicate a descriptor");
  }
}

ChildProcess Spawner::spawn(const std::vector<std::string>& argv, const std::vector<int>& fds,
                            const Placement& placement) {
  ChildPlan plan{
      .executable = bundle::executable_of(argv.front()),
      .argv = to_pointers(argv),
      .maps_user = placement.namespaces && !is_real_root(),
      .uid_map = fmt::format("0 {} 1", ::geteuid()),
      .gid_map = fmt::format("0 {} 1", ::getegid()),
  };
  for (size_t index = 0; index < fds.size(); ++index) {
    plan.fds.push_back(slots_.at(index).get());
  }

  const Mapping stack = Mapping::anonymous(64 * kKiB);
  int pidfd = -1;
  clone_args arguments{
      .flags = CLONE_VM | CLONE_FILES | CLONE_VFORK | CLONE_PIDFD,
      .pidfd = reinterpret_cast<uintptr_t>(&pidfd),
      .exit_signal = SIGCHLD,
      .stack = reinterpret_cast<uintptr_t>(stack.bytes().data()),
      .stack_size = stack.bytes().size(),
  };
  arguments.flags |= placement.namespaces ? CLONE_NEWPID : 0;
  arguments.flags |= plan.maps_user ? CLONE_NEWUSER : 0;
  if (placement.cgroup >= 0) {
    arguments.flags |= CLONE_INTO_CGROUP;
    arguments.cgroup = placement.cgroup;
  }

  const std::lock_guard lock(mutex_);
  fill_slots(fds);
  sigset_t all;
  sigset_t previous;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &previous);
  const auto pid = static_cast<pid_t>(clone_and_call(arguments, run_child, &plan));
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  fill_slots({});

  ChildProcess child{.pid = pid, .pidfd = Fd(pidfd)};
  const int error = pid < 0 ? -pid : plan.error;
  if (error != 0) {
    if (pid > 0) {
      ::waitpid(pid, nullptr, 0);
    }
    const std::string reason = std::generic_category().message(error);
    if (!plan.has_namespaces) {
      fail(ErrorCode::kUnsupported, "cannot start a monitor: {}", reason);
    }
    fail(ErrorCode::kBootFailed, "cannot run {}: {}. Build or install Hutch again", argv.front(),
         reason);
  }
  return child;
}

}  // namespace hutch
