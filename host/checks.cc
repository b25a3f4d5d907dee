#include "host/checks.h"

#include <fmt/format.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "base/text.h"
#include "host/cgroup.h"
#include "host/emulated/emulated_host.h"
#include "host/virtualization.h"
#include "network/link/helper.h"

namespace hutch::host {
namespace {

namespace fs = std::filesystem;

Check check_kvm() {
  if (const std::optional<Problem> problem = find_kvm_problem()) {
    return {"/dev/kvm", Verdict::kFailed, problem->cause, problem->remedy};
  }
  return {"/dev/kvm", Verdict::kOk, "open to this user"};
}

Check check_kernel() {
  utsname system{};
  check(::uname(&system), "read the kernel's version");
  if (::strverscmp(system.release, "6.1") < 0) {
    return {"host kernel", Verdict::kFailed, system.release, "Upgrade to Linux 6.1 or later"};
  }
  return {"host kernel", Verdict::kOk, system.release};
}

// Some systems allow a user namespace but no capability in it, so the trial also mounts.
int try_namespaces() {
  const pid_t child = check(::fork(), "start a process");
  if (child == 0) {
    const bool allowed = ::unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET) == 0 &&
                         ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
    ::_exit(allowed ? 0 : errno);
  }
  int status = 0;
  check(retry_interrupted([&] { return ::waitpid(child, &status, 0); }), "wait for a process");
  return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

Check check_namespaces() {
  if (const int error = try_namespaces(); error != 0) {
    return {"user namespaces", Verdict::kFailed, std::strerror(error),
            "Check that the sysctl user.max_user_namespaces is above 0 and, where they exist, that "
            "kernel.unprivileged_userns_clone is 1 and "
            "kernel.apparmor_restrict_unprivileged_userns is 0"};
  }
  return {"user namespaces", Verdict::kOk, "allowed"};
}

Check check_io_uring() {
  io_uring_params parameters{};
  const Fd ring(static_cast<int>(::syscall(SYS_io_uring_setup, 1, &parameters)));
  if (!ring) {
    return {"io_uring", Verdict::kFailed, std::strerror(errno),
            "Run `sudo sysctl kernel.io_uring_disabled=0`. In a container, allow io_uring in its "
            "seccomp profile"};
  }
  return {"io_uring", Verdict::kOk, "allowed"};
}

Check check_seccomp() {
  uint32_t action = SECCOMP_RET_KILL_PROCESS;
  if (::syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) != 0) {
    return {"seccomp", Verdict::kFailed, std::strerror(errno),
            "Use a kernel built with CONFIG_SECCOMP_FILTER"};
  }
  return {"seccomp", Verdict::kOk, "available"};
}

Check check_network(const Path& helper) {
  try {
    network::Helper(helper).call({network::HelperCommand::kMakeLink});
    return {"network", Verdict::kOk, "a sandbox can have one"};
  } catch (const Error& error) {
    return {"network", Verdict::kFailed, error.what(),
            "A sandbox's network needs user namespaces, /dev/net/tun and nftables. One made with "
            "--unplugged needs none of them"};
  }
}

Check check_quotas() {
  constexpr const char* kRemedy =
      "Give the service a cgroup, as with `systemd-run --user --scope -p Delegate=yes hutch "
      "serve`, "
      "or name one in HUTCH_CGROUP";
  try {
    if (const std::optional<Path> cgroup = find_delegated_cgroup()) {
      return {"quotas", Verdict::kOk, "in " + cgroup->native()};
    }
    return {"quotas", Verdict::kWarning, "none, since no cgroup is delegated to this process",
            kRemedy};
  } catch (const Error& error) {
    return {"quotas", Verdict::kWarning, error.what(), kRemedy};
  }
}

Check check_files(std::string name, std::initializer_list<Path> files) {
  for (const Path& file : files) {
    if (::access(file.c_str(), R_OK) != 0) {
      return {std::move(name), Verdict::kFailed,
              fmt::format("cannot read {}: {}", file.native(), std::strerror(errno)),
              "Run `./dev build`"};
    }
  }
  return {std::move(name), Verdict::kOk, files.begin()->parent_path()};
}

Check check_images(const Assets& assets) {
  const std::vector<std::string> names = assets.image_names();
  if (names.empty()) {
    return {"images", Verdict::kFailed, "none in " + assets.images.native(), "Run `./dev build`"};
  }
  const std::string list = fmt::format("{}", fmt::join(names, ", "));
  if (std::ranges::find(names, "default") == names.end()) {
    return {"images", Verdict::kWarning, list + ", but no default", "Run `./dev build`"};
  }
  return {"images", Verdict::kOk, list};
}

// `record` is written by image/default/build.sh.
Check check_node(const Path& record) {
  const std::string description(trim(read_file(record)));
  if (description.find("from Debian") != std::string::npos) {
    return {"JavaScript", Verdict::kWarning, description,
            "For Node.js 24 and Bun, install micromamba and run `./dev build`"};
  }
  return {"JavaScript", Verdict::kOk, description};
}

std::vector<Check> check_direct_host(const Assets& assets) {
  const bool emulated = host_kind() == "emulated";
  return {{"virtualization", Verdict::kOk, emulated ? "emulated AMD-V" : "hardware"},
          check_kvm(),
          check_kernel(),
          check_namespaces(),
          check_io_uring(),
          check_seccomp(),
          check_network(assets.network_helper),
          check_quotas()};
}

// The emulated host brings its own kernel, so this machine's does not matter.
std::vector<Check> check_emulating_host() {
  const Path emulator = emulator_directory();
  return {{"virtualization", Verdict::kWarning,
           "no VT-x or AMD-V, so sandboxes run on an emulated host, slowly",
           "For full speed and isolation, use bare metal or turn on nested virtualization"},
          check_files("emulator", {emulator / "qemu-system-x86_64", emulator / "vmlinux",
                                   emulator / "initramfs",
                                   executable_directory() / "hutch-emulator", "/sbin/mke2fs"})};
}

}  // namespace

void require_confinement() {
  for (const Check& result : {check_namespaces(), check_seccomp()}) {
    if (result.verdict == Verdict::kFailed) {
      fail(
          ErrorCode::kUnsupported,
          "monitors cannot be confined without {} ({}). {}. Or give --unconfined, if you trust all "
          "that the guests will run",
          result.name, result.finding, result.remedy);
    }
  }
}

std::vector<Check> check_this_machine(const Assets& assets) {
  std::vector<Check> checks =
      has_hardware_virtualization() ? check_direct_host(assets) : check_emulating_host();
  checks.push_back(check_files("programs", {assets.monitor, assets.agent, assets.network_helper}));
  checks.push_back(check_files("guest kernel and disk", {assets.kernel, assets.blank_disk}));
  checks.push_back(check_images(assets));
  if (const Path record = assets.images / "default.node"; fs::exists(record)) {
    checks.push_back(check_node(record));
  }
  return checks;
}

}  // namespace hutch::host
