#include "service/host/warnings.h"

#include <linux/io_uring.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "sandbox/monitor/spawn.h"
#include "sandbox/prerequisites.h"

namespace hutch::host {
namespace {

namespace fs = std::filesystem;

// A monitor's io_uring: three pages of completions and one of submissions.
constexpr uint64_t kRingSize = 16 * kKiB;
constexpr uint64_t kEnoughSandboxes = 10'000;

// Documentation/admin-guide/hw-vuln/ gives the states, such as "Vulnerable: No microcode" and
// "Mitigation: Clear CPU buffers; SMT vulnerable".
void warn_about_cpu(std::vector<Check>& warnings) {
  std::vector<std::string> exposed;
  std::error_code unknown;
  for (const Path& file :
       fs::directory_iterator("/sys/devices/system/cpu/vulnerabilities", unknown)) {
    if (to_lower(read_kernel_file(file)).find("vulnerable") != std::string::npos) {
      exposed.push_back(file.filename());
    }
  }
  if (!exposed.empty()) {
    std::ranges::sort(exposed);
    warnings.push_back({"CPU mitigations", Verdict::kWarning,
                        "the host's kernel says that it is exposed to " + join(exposed, ", "),
                        "Before you run strangers' code, update the microcode and the kernel, and "
                        "boot with mitigations=auto,nosmt"});
  }
}

// KVM_CREATE_VM moved a kernel thread into the caller's cgroup, which waits for an RCU grace
// period, until Linux commit d96c77bd4eeb.
void warn_about_slow_creation(std::vector<Check>& warnings) {
  if (!is_kernel_at_least("6.12") &&
      read_kernel_file("/sys/module/kvm/parameters/nx_huge_pages") != "never" &&
      read_kernel_file("/proc/self/mounts").find("favordynmods") == std::string::npos) {
    warnings.push_back({"start time", Verdict::kWarning,
                        "on this kernel KVM_CREATE_VM waits for the cgroups' lock at each start",
                        "Run `sudo mount -o remount,favordynmods /sys/fs/cgroup`"});
  }
}

// Linux 6.14 began to count an io_uring's pages against RLIMIT_MEMLOCK, and 7.3 no longer does. So
// this tries it, and does not go by the version.
bool rings_count_as_locked_memory(const rlimit& limit) {
  const rlimit none{.rlim_cur = 0, .rlim_max = limit.rlim_max};
  check(::setrlimit(RLIMIT_MEMLOCK, &none), "lower the limit on locked memory");
  io_uring_params parameters{};
  const Fd ring(static_cast<int>(::syscall(SYS_io_uring_setup, 1, &parameters)));
  const bool is_refused = !ring && errno == ENOMEM;
  check(::setrlimit(RLIMIT_MEMLOCK, &limit), "restore the limit on locked memory");
  return is_refused;
}

// Root's monitors each have a user id, and so a limit, of their own.
void warn_about_locked_memory(std::vector<Check>& warnings) {
  rlimit limit{};
  check(::getrlimit(RLIMIT_MEMLOCK, &limit), "read the limit on locked memory");
  const uint64_t count = limit.rlim_max / kRingSize;
  if (count < kEnoughSandboxes && !is_real_root() && rings_count_as_locked_memory(limit)) {
    warnings.push_back(
        {"locked memory", Verdict::kWarning,
         fmt::format("this process's limit of {} lets about {} sandboxes run at once",
                     format_size(limit.rlim_max), count),
         "For more, raise RLIMIT_MEMLOCK, as hutch.service does"});
  }
}

}  // namespace

std::vector<Check> warn_about_kernel() {
  std::vector<Check> warnings;
  warn_about_cpu(warnings);
  warn_about_slow_creation(warnings);
  warn_about_locked_memory(warnings);
  return warnings;
}

std::vector<Check> warn_about_home(const Path& home) {
  if (!is_in_memory(nearest_existing(home))) {
    return {};
  }
  return {{"home", Verdict::kWarning,
           home.native() + " is in memory, so disks take RAM and a reboot loses every sandbox",
           "Set HUTCH_HOME to a folder on a disk"}};
}

std::string read_kernel_file(const Path& path) {
  return ::access(path.c_str(), R_OK) == 0 ? std::string(trim(read_file(path))) : "";
}

Path nearest_existing(Path folder) {
  while (folder.has_relative_path() && ::access(folder.c_str(), F_OK) != 0) {
    folder = folder.parent_path();
  }
  return folder;
}

}  // namespace hutch::host
