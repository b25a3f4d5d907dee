#include "guest-agent/processes/cgroups.h"

#include <sys/sysinfo.h>

#include <algorithm>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"

namespace hutch::agent {
namespace {

constexpr size_t kMinSpares = 2;
constexpr size_t kMaxSpares = 8;

uint64_t memory_for_commands() {
  struct sysinfo system{};
  check(::sysinfo(&system), "read the size of memory");
  const uint64_t free = system.freeram * system.mem_unit;
  return free - std::min(free / 4, 16 * kMiB + free / 128);
}

uint64_t tasks_of_machine() {
  const auto read_number = [](const char* path) {
    return parse_integer<uint64_t>(trim(read_file(path))).value_or(UINT64_MAX);
  };
  return std::min(read_number("/proc/sys/kernel/threads-max"),
                  read_number("/proc/sys/kernel/pid_max"));
}

}  // namespace

Cgroups::Cgroups(EventLoop& loop) : loop_(loop), max_tasks_(tasks_of_machine()) {
  const Path& parent = commands_.parent();
  write_file(parent / "memory.max", std::to_string(memory_for_commands()));
  write_file(parent / "pids.max", std::to_string(max_tasks_ / 4 * 3));
  write_file(parent / "cgroup.subtree_control", "+pids");
  renew();
}

void Cgroups::renew() {
  spare_.clear();
  write_file(commands_.own() / "cgroup.subtree_control", "+memory +pids");
  tidy();
}

// One command gets at most half of the tasks, so that a fork bomb leaves room for the command that
// kills it.
std::unique_ptr<Cgroup> Cgroups::make() {
  return std::make_unique<Cgroup>(commands_.own() / std::to_string(next_number_++), max_tasks_ / 2);
}

std::unique_ptr<Cgroup> Cgroups::take(const CommandLimits& limits) {
  // A command with limits gets a cgroup that is charged for nothing yet.
  if (spare_.empty() || limits != CommandLimits()) {
    std::unique_ptr<Cgroup> cgroup = make();
    cgroup->limit(loop_, limits);
    return cgroup;
  }
  std::unique_ptr<Cgroup> cgroup = std::move(spare_.back());
  spare_.pop_back();
  return cgroup;
}

void Cgroups::give_back(std::unique_ptr<Cgroup> cgroup) {
  returned_.push_back(std::move(cgroup));
}

void Cgroups::tidy() {
  for (std::unique_ptr<Cgroup>& cgroup : std::exchange(returned_, {})) {
    if (cgroup->is_populated()) {
      returned_.push_back(std::move(cgroup));
    } else if (spare_.size() < kMaxSpares && cgroup->reset()) {
      spare_.push_back(std::move(cgroup));
    }
  }
  while (spare_.size() < kMinSpares) {
    spare_.push_back(make());
  }
}

}  // namespace hutch::agent
