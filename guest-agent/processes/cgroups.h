#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/event_loop.h"
#include "guest-agent/machine/memory_cgroup.h"
#include "guest-agent/processes/cgroup.h"

namespace hutch::agent {

// The cgroups of all commands. Together they get a little less than the whole machine, so that the
// agent can always answer. Empty ones are used again, so a command waits for no mkdir or rmdir.
class Cgroups {
 public:
  explicit Cgroups(EventLoop& loop);

  std::unique_ptr<Cgroup> take(const CommandLimits& limits);

  // The cgroup may still hold processes. It is reused or removed once it is empty.
  void give_back(std::unique_ptr<Cgroup> cgroup);

  // Recycles returned cgroups and makes spare ones. Call it after replying, so that no reply waits
  // for it.
  void tidy();

  // Call it after MemoryCgroup::disown_memory(), which ends every command's memory account.
  void renew();

 private:
  std::unique_ptr<Cgroup> make();

  EventLoop& loop_;
  MemoryCgroup commands_ = MemoryCgroup::of_commands();
  uint64_t max_tasks_;
  uint64_t next_number_ = 1;
  std::vector<std::unique_ptr<Cgroup>> spare_;
  std::vector<std::unique_ptr<Cgroup>> returned_;
};

}  // namespace hutch::agent
