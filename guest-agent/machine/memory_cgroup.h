#pragma once

#include <chrono>
#include <cstdint>

#include "base/file.h"

namespace hutch::agent {

// The cgroup /sys/fs/cgroup/NAME, and its child `own`, which holds the processes. The child is
// charged only for memory that this sandbox has filled. The parent is also charged for what the
// template filled, so limits go there. Safe from many threads.
class MemoryCgroup {
 public:
  static MemoryCgroup of_agent() { return MemoryCgroup("agent"); }
  static MemoryCgroup of_commands() { return MemoryCgroup("commands"); }

  const Path& parent() const { return parent_; }
  const Path& own() const { return own_; }

  void create() const;

  // Leaves all that has been charged so far to the parent alone, so reclaim() never frees it.
  void disown_memory() const;

  // In bytes.
  struct Usage {
    // Page cache that is on a disk already, and that no process maps.
    uint64_t clean_cache = 0;
    uint64_t dirty_cache = 0;
    // Cached inodes, directory entries and buffer heads.
    uint64_t slab = 0;
  };
  Usage usage() const;

  std::chrono::microseconds cpu_time() const;

  // Frees the least recently used cache. Returns false if there was less than `size` to free.
  [[nodiscard]] bool reclaim(uint64_t size) const;

 private:
  explicit MemoryCgroup(const char* name);

  Path parent_;
  Path own_;
};

// Makes both cgroups, and moves the agent into its own.
void set_up_cgroups();

}  // namespace hutch::agent
