#include "bench/host_costs.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/fail.h"
#include "base/io.h"
#include "base/size.h"
#include "base/text.h"
#include "sandbox/monitor/footprint.h"

namespace hutch::bench {
namespace {

// `entry` is one mapping in /proc/PID/smaps, and `flags` its VmFlags line. Monitors map guest RAM
// with MAP_NORESERVE ("nr") or advise MADV_HUGEPAGE ("hg"). The C library's heaps are "nr" too,
// and are small and anonymous. Such a piece of guest RAM is also advised MADV_NOHUGEPAGE ("nh").
bool is_guest_memory(std::string_view entry, std::string_view flags) {
  const bool is_file = entry.substr(0, entry.find('\n')).find('/') != std::string_view::npos;
  const bool is_large = status_field(entry, "Size:") * kKiB >= 2 * kMiB;
  const std::vector<std::string_view> names = split(flags, ' ');
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  return has("hg") || (has("nr") && (is_file || is_large || has("nh")));
}

}  // namespace

uint64_t own_memory_of(pid_t monitor) {
  const std::string smaps = read_file(fmt::format("/proc/{}/smaps", monitor));
  uint64_t total = 0;
  for (std::string_view rest = smaps; !rest.empty();) {
    const size_t flags = rest.find("VmFlags:");
    const size_t end = rest.find('\n', flags);
    const std::string_view entry = rest.substr(0, end);
    if (!is_guest_memory(entry, entry.substr(flags))) {
      total += status_field(entry, "Anonymous:") * kKiB;
    }
    rest.remove_prefix(end + 1);
  }
  return total;
}

std::chrono::nanoseconds cpu_time_of(pid_t monitor) {
  clockid_t clock = 0;
  if (const int error = ::clock_getcpuclockid(monitor, &clock); error != 0) {
    fail_errno(error, "find a monitor's clock");
  }
  timespec used{};
  check(::clock_gettime(clock, &used), "read a monitor's clock");
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

uint64_t guest_page_table_bytes() {
  return status_field(read_file("/proc/meminfo"), "SecPageTables:") * kKiB;
}

void evict_from_page_cache(const Path& file) {
  const Fd opened = open_file(file, O_RDONLY);
  sync_file(opened.get());
  ::posix_fadvise(opened.get(), 0, 0, POSIX_FADV_DONTNEED);
}

HostCounter::HostCounter(std::string_view tracepoint) {
  const std::string id = read_file(fmt::format("/sys/kernel/tracing/events/{}/id", tracepoint));
  perf_event_attr event{.type = PERF_TYPE_TRACEPOINT,
                        .size = sizeof event,
                        .config = parse_integer<uint64_t>(trim(id)).value()};
  for (int cpu = 0; cpu < ::get_nprocs(); ++cpu) {
    const long counter = ::syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    counters_.emplace_back(static_cast<int>(check(counter, "count {}", tracepoint)));
  }
}

uint64_t HostCounter::count() const {
  uint64_t total = 0;
  for (const Fd& counter : counters_) {
    uint64_t part = 0;
    read_exact(counter.get(), mutable_bytes_of(part));
    total += part;
  }
  return total;
}

bool HostEvents::are_available() {
  return ::geteuid() == 0 && ::access("/sys/kernel/tracing/events/kvm/kvm_exit/id", R_OK) == 0;
}

HostEvents::Counts HostEvents::during(const std::function<void()>& action) const {
  const uint64_t exits = exits_.count();
  const uint64_t faults = faults_.count();
  const uint64_t calls = calls_.count();
  action();
  const auto system_calls = static_cast<double>(calls_.count() - calls);
  return {.vm_exits = static_cast<double>(exits_.count() - exits),
          .page_faults = static_cast<double>(faults_.count() - faults),
          .system_calls = system_calls};
}

}  // namespace hutch::bench
