#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/file.h"
#include "guest-agent/machine/memory_cgroup.h"
#include "hutch/fd.h"

namespace hutch::agent {

// Holds one command and all that it starts, however they detach themselves.
class Cgroup {
 public:
  Cgroup(Path path, uint64_t max_tasks);
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup();

  int fd() const { return directory_.get(); }
  bool is_populated() const;
  void kill();
  bool was_killed() const { return was_killed_; }

 private:
  Path path_;
  Fd directory_;
  Fd events_;
  bool was_killed_ = false;
};

// The cgroups of all commands. Together they get a little less than the whole machine, so that the
// agent can always answer. Empty ones are used again, so a command waits for no mkdir or rmdir.
class Cgroups {
 public:
  Cgroups();

  std::unique_ptr<Cgroup> take();

  // The cgroup may still hold processes. It is reused or removed once it is empty.
  void give_back(std::unique_ptr<Cgroup> cgroup);

  // Recycles returned cgroups and makes spare ones. Call it after replying, so that no reply waits
  // for it.
  void tidy();

  // How many processes had been killed for lack of memory at the last tidy() or count.
  uint64_t known_oom_kills() const { return oom_kills_; }
  uint64_t count_oom_kills();

 private:
  std::unique_ptr<Cgroup> make();

  MemoryCgroup commands_ = MemoryCgroup::of_commands();
  uint64_t max_tasks_;
  Fd memory_events_;
  uint64_t oom_kills_ = 0;
  uint64_t next_number_ = 1;
  std::vector<std::unique_ptr<Cgroup>> spare_;
  std::vector<std::unique_ptr<Cgroup>> returned_;
};

}  // namespace hutch::agent
