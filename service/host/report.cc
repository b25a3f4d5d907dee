#include "service/host/report.h"

#include <sys/resource.h>

#include <functional>

#include "base/child.h"
#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "sandbox/prerequisites.h"
#include "service/host/warnings.h"
#include "vmm/x86/cpu_features.h"
#include "vmm/x86/cpuid.h"

namespace hutch::host {
namespace {

namespace fs = std::filesystem;

// The first line of each of these names, in a file of "NAME: VALUE" or "NAME=VALUE" lines.
std::string pick_lines(const Path& file, std::initializer_list<std::string_view> names) {
  const std::string text = read_kernel_file(file);
  std::vector<std::string> picked;
  for (const std::string_view name : names) {
    for (const std::string_view line : split(text, '\n')) {
      const size_t separator = line.find_first_of(":=");
      if (separator != line.npos && trim(line.substr(0, separator)) == name) {
        picked.push_back(fmt::format("{}={}", name, trim(line.substr(separator + 1))));
        break;
      }
    }
  }
  return join(picked, ", ");
}

std::string pick_files(const Path& folder, std::initializer_list<std::string_view> names) {
  std::vector<std::string> picked;
  for (const std::string_view name : names) {
    if (const std::string value = read_kernel_file(folder / name); !value.empty()) {
      picked.push_back(fmt::format("{}={}", name, value));
    }
  }
  return join(picked, ", ");
}

std::string guest_features() {
  require_kvm();
  return join(vmm::feature_names(vmm::guest_cpuid(vmm::supported_cpuid(vmm::Kvm()), 0)), " ");
}

std::string hard_limit(int resource) {
  rlimit limit{};
  check(::getrlimit(resource, &limit), "read a resource limit");
  return limit.rlim_max == RLIM_INFINITY ? "none" : std::to_string(limit.rlim_max);
}

std::string describe_file_system(const Path& home) {
  const Path folder = fs::canonical(nearest_existing(home)) / "";
  const std::string mounts = read_kernel_file("/proc/self/mounts");
  std::string_view type;
  // Of the mounts above the folder, the last one hides the earlier ones.
  for (const std::string_view line : split(mounts, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() > 2 && folder.native().starts_with((Path(fields[1]) / "").native())) {
      type = fields[2];
    }
  }
  return fmt::format("{}, with {} free", type, format_size(fs::space(folder).available));
}

std::string names_of_variables() {
  std::vector<std::string_view> names;
  for (char** next = environ; *next != nullptr; ++next) {
    if (const std::string_view entry = *next; entry.starts_with("HUTCH_")) {
      names.push_back(entry.substr(0, entry.find('=')));
    }
  }
  return join(names, " ");
}

std::string last_events(const Path& log) {
  const std::string tail = last_lines(open_file(log, O_RDONLY).get());
  std::vector<std::string_view> events;
  for (const std::string_view line : split(tail, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (line.starts_with("time=") && fields.size() > 2) {
      events.push_back(fields[2].substr(fields[2].find('=') + 1));
    }
  }
  return join(events, " ");
}

std::string or_unknown(const std::function<std::string()>& find) {
  try {
    return find();
  } catch (const std::exception&) {
    return "unknown";
  }
}

}  // namespace

std::vector<Fact> describe_this_machine(const Path& home) {
  return {
      {"hutch", HUTCH_VERSION},
      {"system", pick_lines("/etc/os-release", {"PRETTY_NAME"})},
      {"kernel", kernel_release()},
      {"PID 1", read_kernel_file("/proc/1/comm")},
      {"CPU", pick_lines("/proc/cpuinfo", {"vendor_id", "cpu family", "model", "model name",
                                           "stepping", "microcode"})},
      {"CPUs and clock",
       pick_files("/sys/devices/system",
                  {"cpu/online", "clocksource/clocksource0/current_clocksource"})},
      {"memory", pick_lines("/proc/meminfo", {"MemTotal", "MemAvailable", "SwapTotal"})},
      {"huge pages", pick_files("/sys/kernel/mm/transparent_hugepage", {"enabled", "defrag"})},
      {"KVM",
       pick_files("/sys/module", {"kvm/parameters/enable_pmu", "kvm/parameters/nx_huge_pages",
                                  "kvm_intel/parameters/ept", "kvm_intel/parameters/enable_apicv",
                                  "kvm_amd/parameters/npt", "kvm_amd/parameters/avic"})},
      {"guests' CPU", or_unknown(guest_features)},
      {"sysctls", pick_files("/proc/sys", {"user/max_user_namespaces", "kernel/io_uring_disabled",
                                           "kernel/unprivileged_userns_clone",
                                           "kernel/apparmor_restrict_unprivileged_userns",
                                           "vm/overcommit_memory", "vm/max_map_count"})},
      {"process", fmt::format("uid={}, {}", ::geteuid(),
                              pick_lines("/proc/self/status", {"CapEff", "Seccomp"}))},
      {"limits", fmt::format("files={}, locked memory={}, processes={}", hard_limit(RLIMIT_NOFILE),
                             hard_limit(RLIMIT_MEMLOCK), hard_limit(RLIMIT_NPROC))},
      {"home", or_unknown([&] { return describe_file_system(home); })},
      {"variables", names_of_variables()},
      {"last events", or_unknown([&] { return last_events(home / "service.log"); })},
  };
}

}  // namespace hutch::host
