#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/event_loop.h"
#include "base/file.h"
#include "hutch/process_types.h"

namespace hutch::agent {

// Holds, limits and measures one command and all that it starts, however they detach themselves.
class Cgroup {
 public:
  Cgroup(Path path, uint64_t max_tasks);
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup();

  int fd() const { return directory_.get(); }

  // Call it before the command starts. The limits also hold for what the command leaves running.
  void limit(EventLoop& loop, const CommandLimits& limits);

  bool is_populated() const;
  std::vector<pid_t> processes() const;
  void kill();

  CommandUsage usage() const;
  bool ran_out_of_memory() const;
  bool ran_out_of_cpu_time() const { return ran_out_of_cpu_time_; }
  bool ran_out_of_processes() const;

  // Starts the counts again, for another command. Returns false if they would not be that
  // command's own.
  [[nodiscard]] bool reset();

 private:
  uint64_t count_events(const char* file, std::string_view key) const;
  void check_cpu_time();

  Path path_;
  Fd directory_;
  Fd events_;
  Fd cpu_stat_;
  Fd memory_peak_;
  uint64_t earlier_cpu_time_us_ = 0;
  CommandLimits limits_;
  std::optional<Timer> cpu_timer_;
  bool was_killed_ = false;
  bool ran_out_of_cpu_time_ = false;
};

}  // namespace hutch::agent
