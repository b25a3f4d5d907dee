#include "sandbox/monitor/cgroup_limits.h"

#include <sys/stat.h>

#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"

namespace hutch {
namespace {

// Beside the guest's memory: the monitor, and a page cache for its disks.
constexpr uint64_t kMonitorMemory = 128 * kMiB;
// The host's and KVM's page tables, and KVM's maps of each page.
constexpr uint64_t kGuestBytesPerTableByte = 64;

// Beside the vCPUs: the monitor's other threads, and io_uring's workers.
constexpr uint32_t kOtherThreads = 64;

constexpr uint32_t kPeriodMicroseconds = 100'000;

}  // namespace

CgroupLimits CgroupLimits::make(const Path& parent, const std::string& name, const Shape& shape,
                                uint64_t disks_in_memory) {
  if (parent.empty()) {
    return CgroupLimits({});
  }
  // The name is unique, since the sandbox's last monitor may still be in its own cgroup.
  const Path folder = parent / fmt::format("{}-{}", name, random_id());
  check(::mkdir(folder.c_str(), 0755), "make the cgroup {}", folder.native());
  CgroupLimits limits(folder);

  const uint64_t memory =
      shape.memory + shape.memory / kGuestBytesPerTableByte + kMonitorMemory + disks_in_memory;
  write_file(folder / "memory.max", std::to_string(memory));
  // One more CPU is for the devices.
  write_file(folder / "cpu.max",
             fmt::format("{} {}", (shape.cpus + 1) * kPeriodMicroseconds, kPeriodMicroseconds));
  write_file(folder / "pids.max", std::to_string(shape.cpus + kOtherThreads));
  return limits;
}

CgroupLimits CgroupLimits::of_process(const Path& parent, pid_t pid) {
  if (parent.empty()) {
    return CgroupLimits({});
  }
  try {
    const Path own = trim(read_file(fmt::format("/proc/{}/cgroup", pid)));
    return CgroupLimits(parent / own.filename());
  } catch (const Error&) {
    // The monitor has just ended, which its supervisor will notice.
    return CgroupLimits({});
  }
}

CgroupLimits::~CgroupLimits() {
  if (!folder_.empty()) {
    ::rmdir(folder_.c_str());
  }
}

void CgroupLimits::change_memory(int64_t bytes) const {
  if (folder_.empty()) {
    return;
  }
  const Path limit = folder_ / "memory.max";
  if (const auto present = parse_integer<int64_t>(trim(read_file(limit)))) {
    write_file(limit, std::to_string(*present + bytes));
  }
}

std::optional<std::string> CgroupLimits::memory_events() const {
  return folder_.empty() ? std::nullopt : read_file_if_present(folder_ / "memory.events");
}

Fd CgroupLimits::open() const {
  return folder_.empty() ? Fd() : open_file(folder_, O_PATH | O_DIRECTORY);
}

}  // namespace hutch
