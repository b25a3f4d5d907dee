#include "guest-agent/processes/cgroups.h"

#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <array>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "guest-agent/machine/counters.h"

namespace hutch::agent {
namespace {

constexpr size_t kMinSpares = 2;
constexpr size_t kMaxSpares = 8;

uint64_t read_counter(int file, std::string_view key) {
  std::array<char, 256> text{};
  const ssize_t size = check(::pread(file, text.data(), text.size(), 0), "read {}", key);
  return find_counter({text.data(), static_cast<size_t>(size)}, key);
}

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

Cgroup::Cgroup(Path path, uint64_t max_tasks) : path_(std::move(path)) {
  check(::mkdir(path_.c_str(), 0755), "make a cgroup");
  directory_ = open_file(path_, O_PATH | O_DIRECTORY);
  events_ = open_file(path_ / "cgroup.events", O_RDONLY);
  write_file(path_ / "pids.max", std::to_string(max_tasks));
}

Cgroup::~Cgroup() {
  ::rmdir(path_.c_str());
}

bool Cgroup::is_populated() const {
  return read_counter(events_.get(), "populated") != 0;
}

void Cgroup::kill() {
  write_file(path_ / "cgroup.kill", "1");
  was_killed_ = true;
}

Cgroups::Cgroups() : max_tasks_(tasks_of_machine()) {
  const Path& parent = commands_.parent();
  write_file(parent / "memory.max", std::to_string(memory_for_commands()));
  write_file(parent / "pids.max", std::to_string(max_tasks_ / 4 * 3));
  write_file(parent / "cgroup.subtree_control", "+pids");
  write_file(commands_.own() / "cgroup.subtree_control", "+pids");
  memory_events_ = open_file(parent / "memory.events", O_RDONLY);
  tidy();
}

// One command gets at most half of the tasks, so that a fork bomb leaves room for the command that
// kills it.
std::unique_ptr<Cgroup> Cgroups::make() {
  return std::make_unique<Cgroup>(commands_.own() / std::to_string(next_number_++), max_tasks_ / 2);
}

std::unique_ptr<Cgroup> Cgroups::take() {
  if (spare_.empty()) {
    return make();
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
    } else if (!cgroup->was_killed() && spare_.size() < kMaxSpares) {
      // Some kernels kill whatever is cloned into a cgroup that has once been killed.
      spare_.push_back(std::move(cgroup));
    }
  }
  while (spare_.size() < kMinSpares) {
    spare_.push_back(make());
  }
  count_oom_kills();
}

uint64_t Cgroups::count_oom_kills() {
  oom_kills_ = read_counter(memory_events_.get(), "oom_kill");
  return oom_kills_;
}

}  // namespace hutch::agent
