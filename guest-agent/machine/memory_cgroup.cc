#include "guest-agent/machine/memory_cgroup.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/fail.h"
#include "guest-agent/machine/counters.h"

namespace hutch::agent {
namespace {

const Path kCgroupRoot = "/sys/fs/cgroup";

}  // namespace

MemoryCgroup::MemoryCgroup(const char* name) : parent_(kCgroupRoot / name), own_(parent_ / "own") {}

void MemoryCgroup::create() const {
  check(::mkdir(parent_.c_str(), 0755), "make a cgroup");
  write_file(parent_ / "cgroup.subtree_control", "+memory");
  check(::mkdir(own_.c_str(), 0755), "make a cgroup");
}

// Turning the controller off and on gives the child a new account. Pages stay charged to the old
// one, which lives on, with no name, under the parent.
void MemoryCgroup::disown_memory() const {
  write_file(own_ / "cgroup.subtree_control", "-memory");
  write_file(parent_ / "cgroup.subtree_control", "-memory");
  write_file(parent_ / "cgroup.subtree_control", "+memory");
}

MemoryCgroup::Usage MemoryCgroup::usage() const {
  const std::string lines = read_file(own_ / "memory.stat");
  const auto size_of = [&](std::string_view key) { return find_counter(lines, key); };
  // Unlike "file", these two leave out tmpfs.
  const uint64_t cache = size_of("active_file") + size_of("inactive_file");
  const uint64_t dirty = size_of("file_dirty") + size_of("file_writeback");
  return {.clean_cache = cache - std::min(cache, dirty + size_of("file_mapped")),
          .dirty_cache = dirty,
          .slab = size_of("slab_reclaimable")};
}

std::chrono::microseconds MemoryCgroup::cpu_time() const {
  return std::chrono::microseconds(find_counter(read_file(parent_ / "cpu.stat"), "usage_usec"));
}

bool MemoryCgroup::reclaim(uint64_t size) const {
  const Fd file = open_file(own_ / "memory.reclaim", O_WRONLY);
  const std::string request = std::to_string(size);
  const ssize_t result = ::write(file.get(), request.data(), request.size());
  if (result < 0 && errno != EAGAIN) {
    fail_errno(errno, "reclaim memory");
  }
  return result >= 0;
}

void set_up_cgroups() {
  // With the cpu controller, all commands together have the same weight as the agent, however many
  // are busy.
  write_file(kCgroupRoot / "cgroup.subtree_control", "+cpu +memory +pids");
  MemoryCgroup::of_commands().create();
  const MemoryCgroup agent = MemoryCgroup::of_agent();
  agent.create();
  write_file(agent.own() / "cgroup.procs", "0");
}

}  // namespace hutch::agent
