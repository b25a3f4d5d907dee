// The files are those of Linux's Documentation/admin-guide/cgroup-v2.rst.

#include "guest-agent/processes/cgroup.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "guest-agent/machine/counters.h"

namespace hutch::agent {
namespace {

// What a command leaves charged, such as page cache, would count towards the next one's peak.
constexpr uint64_t kMaxLeftoverMemory = kMiB;

constexpr uint64_t kShortestCpuCheckMs = 5;
constexpr uint64_t kLongestCpuCheckMs = 60'000;

// Empty if root has taken the file away, which must not keep a command's exit from being reported.
std::string read_again(int file) {
  std::array<char, 256> text{};
  const ssize_t size = ::pread(file, text.data(), text.size(), 0);
  return {text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

uint64_t read_number(int file) {
  return parse_integer<uint64_t>(trim(read_again(file))).value_or(0);
}

}  // namespace

Cgroup::Cgroup(Path path, uint64_t max_tasks) : path_(std::move(path)) {
  check(::mkdir(path_.c_str(), 0755), "make a cgroup");
  directory_ = open_file(path_, O_PATH | O_DIRECTORY);
  events_ = open_file(path_ / "cgroup.events", O_RDONLY);
  cpu_stat_ = open_file(path_ / "cpu.stat", O_RDONLY);
  memory_peak_ = open_file(path_ / "memory.peak", O_RDWR);
  write_file(path_ / "pids.max", std::to_string(max_tasks));
}

Cgroup::~Cgroup() {
  ::rmdir(path_.c_str());
}

void Cgroup::limit(EventLoop& loop, const CommandLimits& limits) {
  limits_ = limits;
  if (limits.memory > 0) {
    write_file(path_ / "memory.max", std::to_string(limits.memory));
    write_file(path_ / "memory.swap.max", "0");
    // Otherwise a shell would go on after its child had been killed.
    write_file(path_ / "memory.oom.group", "1");
  }
  if (limits.processes > 0) {
    const uint64_t most = read_number(open_file(path_ / "pids.max", O_RDONLY).get());
    write_file(path_ / "pids.max", std::to_string(std::min<uint64_t>(limits.processes, most)));
  }
  if (limits.cpu_time_ms > 0) {
    cpu_timer_.emplace(loop, [this] { check_cpu_time(); });
    check_cpu_time();
  }
}

// A cgroup can limit only the rate of CPU time. So look again at the earliest moment at which the
// rest could have been used.
void Cgroup::check_cpu_time() {
  const uint64_t used_ms = usage().cpu_time_ns / 1'000'000;
  if (used_ms >= limits_.cpu_time_ms) {
    ran_out_of_cpu_time_ = true;
    kill();
    return;
  }
  const uint64_t soonest = (limits_.cpu_time_ms - used_ms) / std::thread::hardware_concurrency();
  cpu_timer_.value().start(
      std::chrono::milliseconds(std::clamp(soonest, kShortestCpuCheckMs, kLongestCpuCheckMs)));
}

bool Cgroup::is_populated() const {
  return find_counter(read_again(events_.get()), "populated") != 0;
}

std::vector<pid_t> Cgroup::processes() const {
  const std::string lines = read_file_if_present(path_ / "cgroup.procs").value_or("");
  std::vector<pid_t> pids;
  for (const std::string_view line : split(lines, '\n')) {
    pids.push_back(parse_integer<pid_t>(line).value_or(0));
  }
  return pids;
}

void Cgroup::kill() {
  write_file(path_ / "cgroup.kill", "1");
  was_killed_ = true;
}

CommandUsage Cgroup::usage() const {
  const uint64_t cpu_time_us = find_counter(read_again(cpu_stat_.get()), "usage_usec");
  return {.cpu_time_ns = (cpu_time_us - std::min(cpu_time_us, earlier_cpu_time_us_)) * 1000,
          .peak_memory = read_number(memory_peak_.get())};
}

uint64_t Cgroup::count_events(const char* file, std::string_view key) const {
  const Fd events(::openat(directory_.get(), file, O_RDONLY | O_CLOEXEC));
  return find_counter(read_again(events.get()), key);
}

bool Cgroup::ran_out_of_memory() const {
  return !was_killed_ && count_events("memory.events", "oom_kill") > 0;
}

bool Cgroup::ran_out_of_processes() const {
  return limits_.processes > 0 && count_events("pids.events", "max") > 0;
}

bool Cgroup::reset() {
  // Some kernels kill whatever is cloned into a cgroup that has once been killed.
  if (was_killed_ || limits_ != CommandLimits() || ran_out_of_memory()) {
    return false;
  }
  earlier_cpu_time_us_ = find_counter(read_again(cpu_stat_.get()), "usage_usec");
  // A write sets the peak to the present use, for reads through the same descriptor.
  return ::write(memory_peak_.get(), "reset", 5) > 0 &&
         read_number(memory_peak_.get()) <= kMaxLeftoverMemory;
}

}  // namespace hutch::agent
