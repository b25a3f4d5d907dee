#include "vmm/process/confinement.h"

#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::vmm {
namespace {

// systemd's table of user ids leaves the 2^22 ids from here on unused, which is one for each pid.
constexpr uid_t kFirstMonitorUser = 0x70000000;

// No other living process has this id, so nothing else can trace or signal the monitor.
uid_t own_user() {
  const std::string outer_pid = std::filesystem::read_symlink("/proc/self");
  return kFirstMonitorUser + parse_integer<uid_t>(outer_pid).value_or(0);
}

void enter_empty_root() {
  check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make its mounts private");
  // Any folder that is sure to exist will do as the place.
  check(::mount("empty", "/proc", "tmpfs", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
        "mount an empty root");
  check(::chdir("/proc"), "enter the empty root");
  check(::syscall(SYS_pivot_root, ".", "."), "change to the empty root");
  check(::umount2(".", MNT_DETACH), "let go of the host's root");
}

void become_user(uid_t user) {
  check(::setgroups(0, nullptr), "leave root's groups");
  check(::setresgid(user, user, user), "take group id {}", user);
  check(::setresuid(user, user, user), "take user id {}", user);
  check(::unshare(CLONE_NEWUSER), "make a user namespace");
}

// A monitor may fork, and may have no cgroup. Linux counts this limit within the user namespace.
void limit_tasks() {
  constexpr rlim_t kMaxTasks = 256;
  rlimit tasks{};
  check(::getrlimit(RLIMIT_NPROC, &tasks), "read its limit on tasks");
  tasks.rlim_cur = tasks.rlim_max = std::min(tasks.rlim_cur, kMaxTasks);
  check(::setrlimit(RLIMIT_NPROC, &tasks), "limit its tasks");
}

void drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  check(::syscall(SYS_capset, &header, none.data()), "drop its capabilities");
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
  // A core dump would hold the guest's memory.
  check(::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "turn off core dumps");
}

}  // namespace

void confine(bool take_own_user) {
  try {
    const uid_t user = own_user();
    check(::unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS), "make namespaces");
    enter_empty_root();
    if (take_own_user) {
      become_user(user);
    }
    limit_tasks();
    drop_capabilities();
  } catch (const Error& error) {
    fail(ErrorCode::kUnsupported, "the monitor {}", error.what());
  }
}

}  // namespace hutch::vmm
