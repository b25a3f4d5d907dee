#include "service/fleet/headroom.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <optional>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "sandbox/monitor/footprint.h"

namespace hutch {
namespace {

Path own_cgroup() {
  constexpr std::string_view kUnified = "0::";
  const Path list = "/proc/self/cgroup";
  const std::string lines = std::filesystem::exists(list) ? read_file(list) : "";
  for (const std::string_view line : split(lines, '\n')) {
    if (line.starts_with(kUnified)) {
      return fmt::format("/sys/fs/cgroup{}", line.substr(kUnified.size()));
    }
  }
  return {};
}

// A limit reads "max" when it is not set. A cgroup loses its files if its controller is turned off.
uint64_t read_bytes(const Path& file) {
  try {
    return parse_integer<uint64_t>(trim(read_file(file))).value_or(UINT64_MAX);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFileNotFound) {
      throw;
    }
    return UINT64_MAX;
  }
}

std::optional<CgroupHeadroom> measure_cgroup(const Path& path) {
  // memory.high is a limit too: above it the kernel throttles a cgroup that has nothing to reclaim
  // (mem_cgroup_handle_over_high() in mm/memcontrol.c).
  const uint64_t limit =
      std::min(read_bytes(path / "memory.max"), read_bytes(path / "memory.high"));
  if (limit == UINT64_MAX) {
    return std::nullopt;
  }
  const std::string stat = read_file(path / "memory.stat");
  const uint64_t reclaimable = status_field(stat, "active_file ") +
                               status_field(stat, "inactive_file ") +
                               status_field(stat, "slab_reclaimable ");
  const uint64_t current = read_bytes(path / "memory.current");
  const uint64_t used = current - std::min(current, reclaimable);
  return CgroupHeadroom{.path = path, .limit = limit, .available = limit - std::min(limit, used)};
}

}  // namespace

std::vector<Path> cgroups_above_monitors(const Path& parent) {
  std::vector<Path> cgroups;
  Path path = ((parent.empty() ? own_cgroup() : parent) / "").parent_path();
  for (; path.has_relative_path(); path = path.parent_path()) {
    if (::access((path / "memory.max").c_str(), R_OK) == 0) {
      cgroups.push_back(path);
    }
  }
  return cgroups;
}

Headroom measure_headroom(const Path& folder, const std::vector<Path>& cgroups) {
  struct statvfs disk{};
  check(::statvfs(folder.c_str(), &disk), "measure the free space in {}", folder.string());
  const std::string meminfo = read_file("/proc/meminfo");
  Headroom headroom{.memory = status_field(meminfo, "MemAvailable:") * kKiB,
                    .disk = disk.f_bavail * disk.f_frsize,
                    .total_memory = status_field(meminfo, "MemTotal:") * kKiB};
  for (const Path& path : cgroups) {
    if (const std::optional<CgroupHeadroom> cgroup = measure_cgroup(path)) {
      headroom.cgroups.push_back(*cgroup);
    }
  }
  return headroom;
}

}  // namespace hutch
