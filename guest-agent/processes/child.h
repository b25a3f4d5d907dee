#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "guest-agent/processes/launch.h"
#include "guest-agent/processes/standard_streams.h"

namespace hutch::agent {

// Starts a process that shares the agent's memory until it execs, as with vfork(), so no page table
// is copied. Unlike with vfork(), the agent does not wait for the exec, which can take long on a
// cold disk. The new process's stack is inside this object, which must therefore live until the
// process has been reaped.
class Child {
 public:
  Child(Launch launch, const StandardStreams& streams, int cgroup);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  pid_t pid() const { return pid_; }

  // After the exit: why the program never ran. Empty if it did.
  std::string failure() const;

 private:
  enum class Step : uint8_t { kNone, kSetUp, kEnterFolder, kExecute };

  // These run in the new process, beside the agent's threads. They may make only raw system calls:
  // the C library's would write the agent's errno, or take its locks.
  void set_up();
  [[noreturn]] void execute();
  void require(Step step, long result);
  [[noreturn]] void give_up(Step step, long result);

  Launch launch_;
  std::array<int, 3> streams_;
  bool has_terminal_;

  // argv_[0] is "/bin/sh", used only to run a script that has no "#!" line. The command starts at
  // argv_[1].
  std::vector<const char*> argv_;
  std::vector<const char*> environment_;

  std::atomic<Step> failed_step_ = Step::kNone;
  std::atomic<int> error_number_ = 0;
  pid_t pid_ = 0;
  alignas(16) std::array<std::byte, 2048> stack_;
};

}  // namespace hutch::agent
