#pragma once

#include <array>
#include <chrono>
#include <stop_token>

#include "base/io.h"
#include "guest-agent/machine/memory_cgroup.h"
#include "guest-agent/trim/free_pages.h"

namespace hutch::agent {

// Gives back memory that the host would otherwise hold or store: free pages, and the page cache
// that this sandbox has filled. The template's cache stays, since all sandboxes share it. With a
// host that takes no pages back, nothing is dropped. The calls block, and are safe from many
// threads.
class Trimmer {
 public:
  // Makes all present cache the template's.
  void trim_template();

  // Call it after a sync. Leaves a few MiB alone, so a small save is quick and its wake is warm.
  void trim_for_save(Deadline deadline);

  // Drops all the cache, slowly enough that the host still finds the guest idle.
  void trim_idle(const std::stop_token& stop);

  // Of the commands and the agent.
  std::chrono::microseconds cpu_time() const;

 private:
  std::array<MemoryCgroup, 2> cgroups_{MemoryCgroup::of_commands(), MemoryCgroup::of_agent()};
  FreePages free_pages_;
};

}  // namespace hutch::agent
