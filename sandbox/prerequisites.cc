#include "sandbox/prerequisites.h"

#include <cpuid.h>
#include <grp.h>
#include <linux/seccomp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "base/child.h"
#include "base/fail.h"
#include "base/text.h"
#include "bundle/reader.h"
#include "sandbox/monitor/spawn.h"
#include "vmm/process/protocol.h"

namespace hutch {
namespace {

constexpr const char* kKvm = "/dev/kvm";
constexpr const char* kOrUnconfined =
    "Or give --unconfined, if you trust all that the guests will run";

bool has_cpuid_bit(unsigned leaf, unsigned ecx_bit) {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(leaf, &eax, &ebx, &ecx, &edx) != 0 && (ecx & (1U << ecx_bit)) != 0;
}

bool has_vmx() {
  return has_cpuid_bit(1, 5);
}

bool has_svm() {
  return has_cpuid_bit(0x80000001, 2);
}

std::string group_name(gid_t id) {
  group entry{};
  group* found = nullptr;
  std::array<char, 16384> storage{};
  ::getgrgid_r(id, &entry, storage.data(), storage.size(), &found);
  return found != nullptr ? found->gr_name : std::to_string(id);
}

std::string user_name(uid_t id) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> storage{};
  ::getpwuid_r(id, &entry, storage.data(), storage.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(id);
}

std::string kvm_permission_remedy() {
  struct stat status{};
  if (::stat(kKvm, &status) == 0 && status.st_gid != 0 && (status.st_mode & S_IWGRP) != 0) {
    return fmt::format("Run `sudo usermod -aG {} $USER`, then log in again",
                       group_name(status.st_gid));
  }
  return "Run `sudo setfacl -m u:$USER:rw /dev/kvm`";
}

bool sysctl_is(const char* name, std::string_view value) {
  const Path file = Path("/proc/sys") / name;
  return ::access(file.c_str(), R_OK) == 0 && trim(read_file(file)) == value;
}

std::string namespaces_remedy() {
  if (sysctl_is("user/max_user_namespaces", "0")) {
    return "Run `sudo sysctl user.max_user_namespaces=65536`";
  }
  if (sysctl_is("kernel/unprivileged_userns_clone", "0")) {
    return "Run `sudo sysctl kernel.unprivileged_userns_clone=1`";
  }
  if (::prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER) {
    return "A seccomp filter holds this process, as in a container: let it call clone3, unshare, "
           "mount, umount2, pivot_root and io_uring";
  }
  if (sysctl_is("kernel/apparmor_restrict_unprivileged_userns", "1")) {
    return "AppArmor lets only the programs that it knows use them: install Hutch's profile, "
           "deploy/apparmor/hutch, as its first lines say";
  }
  return "They are denied in a chroot (use pivot_root), to root without CAP_SETFCAP, past the "
         "limits in /proc/sys/user, and by a container's AppArmor or SELinux policy";
}

// Has a monitor confine itself and exit. Returns its error message, which is empty on success.
std::string try_confinement(const Assets& assets) {
  const Fd output = make_memory_file("");
  std::vector<std::string> argv{assets.monitor, vmm::kProbeFlag};
  if (is_real_root()) {
    argv.emplace_back(vmm::kOwnUserFlag);
  }
  try {
    const ChildProcess monitor = Spawner().spawn(argv, {output.get(), output.get(), output.get()});
    siginfo_t ended{};
    retry_interrupted([&] { return ::waitid(P_PIDFD, monitor.pidfd.get(), &ended, WEXITED); });
    return ended.si_code == CLD_KILLED ? "the monitor was killed" : last_lines(output.get());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) {
      throw;
    }
    return error.what();
  }
}

}  // namespace

bool has_hardware_virtualization() {
  return has_vmx() || has_svm();
}

std::string kernel_release() {
  utsname system{};
  check(::uname(&system), "read the kernel's version");
  return system.release;
}

bool is_kernel_at_least(const char* release) {
  return ::strverscmp(kernel_release().c_str(), release) >= 0;
}

void require_kvm() {
  if (!has_hardware_virtualization()) {
    fail_on_host("this machine has no hardware virtualization (VT-x or AMD-V)",
                 bundle::Reader::own() != nullptr
                     ? "A bundle has no emulated host, so run it on a machine that has"
                     : "Use the emulated host: `hutch serve --emulated`, or `./dev emulate CMD`");
  }
  if (Fd(::open(kKvm, O_RDWR | O_CLOEXEC))) {
    return;
  }
  if (errno == EACCES) {
    fail_on_host("this user may not open /dev/kvm", kvm_permission_remedy());
  }
  const std::string reason = std::generic_category().message(errno);
  fail_on_host("cannot open /dev/kvm: " + reason,
               fmt::format("Run `sudo modprobe {}`, and check that the firmware allows "
                           "virtualization. A container needs `--device /dev/kvm`",
                           has_vmx() ? "kvm_intel" : "kvm_amd"));
}

void require_recent_kernel() {
  if (!is_kernel_at_least("6.1")) {
    fail_on_host(fmt::format("the host's kernel, {}, is too old", kernel_release()),
                 "Upgrade to Linux 6.1 or later");
  }
}

void require_namespaces(const Assets& assets) {
  if (const std::string failure = try_confinement(assets); !failure.empty()) {
    fail_on_host(fmt::format("monitors cannot be confined without user namespaces ({})", failure),
                 fmt::format("{}. {}", namespaces_remedy(), kOrUnconfined));
  }
}

void require_seccomp() {
  uint32_t action = SECCOMP_RET_KILL_PROCESS;
  if (::syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) != 0) {
    const std::string reason = std::generic_category().message(errno);
    fail_on_host(fmt::format("monitors cannot be confined without seccomp ({})", reason),
                 fmt::format("Use a kernel built with CONFIG_SECCOMP_FILTER. {}", kOrUnconfined));
  }
}

void require_prerequisites(const HomeOptions& options) {
  require_kvm();
  require_recent_kernel();
  if (!options.unconfined) {
    require_namespaces(options.assets);
    require_seccomp();
  }
}

void make_home_folder(const Path& home) {
  // The home belongs to the user who made its layers/ or, in a new home, the folder itself.
  struct stat status{};
  const bool exists =
      ::stat((home / "layers").c_str(), &status) == 0 || ::stat(home.c_str(), &status) == 0;
  if (exists && status.st_uid != ::geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0) {
    fail_on_host(
        fmt::format("{} is the home of another user, {}", home.native(), user_name(status.st_uid)),
        "Start that user's service first, as with `sudo systemctl start hutch`, or run this as "
        "that user, or set HUTCH_HOME to a folder of your own");
  }
  make_private_directories(home);
}

}  // namespace hutch
