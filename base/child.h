#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "hutch/fd.h"

namespace hutch {

// How to start a Child.
struct Launch {
  // The first is the program, which is looked for on the PATH.
  std::vector<std::string> arguments;
  // Become the child's descriptors 0, 1, 2 and so on. It gets no others.
  std::vector<int> fds;
  // The working directory. If empty, the child inherits the caller's.
  Path directory;
  // KEY=VALUE entries that are added to the caller's environment, or override it.
  std::vector<std::string> environment;
  // If false, the child has only those.
  bool inherits_environment = true;
};

// A process in a session of its own, so that a terminal's Ctrl-C does not reach it. If it is still
// running at the end of this object's life, its process group is killed.
class Child {
 public:
  explicit Child(const Launch& launch);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }

  // Becomes readable when the process has ended.
  int pidfd() const { return pidfd_.get(); }

  void signal_group(int signal) const;

  // Returns the exit status, or 128 plus the number of the fatal signal, as a shell does.
  int wait();

  // Lets the process outlive this object.
  void detach() { detached_ = true; }

 private:
  pid_t pid_ = 0;
  Fd pidfd_;
  std::optional<int> status_;
  bool detached_ = false;
};

// A null-terminated array, as execve(2) takes. The pointers point into `words`.
std::vector<char*> to_pointers(const std::vector<std::string>& words);

// Runs a tool to its end. Throws with its output if it fails.
void run_tool(const std::vector<std::string>& arguments, const std::vector<int>& extra_fds = {});

// The last few lines of a log, for an error message.
std::string last_lines(int log);

}  // namespace hutch
