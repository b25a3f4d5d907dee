#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "hutch/process_types.h"

namespace hutch {

class AgentCall;
class AgentConnections;

struct KeptOutput {
  // All of the output, or its head followed by its tail.
  std::string bytes;

  // How much the process wrote.
  uint64_t size = 0;

  // Where in `bytes` the middle is missing, if it is.
  static constexpr size_t kCutAt = kKeptOutputSize / 2;
  bool is_cut() const { return size > bytes.size(); }
};

struct CommandResult {
  std::string id;
  ExitStatus exit;
  KeptOutput out;
  KeptOutput err;
};

struct OutputChunk {
  OutputStream stream = OutputStream::kStdout;

  // Of the first byte. It skips ahead only over output that was dropped while nobody followed.
  uint64_t offset = 0;
  std::string bytes;
};

// A process's output as it comes, for one thread at a time. The process waits for a slow reader, so
// nothing is lost. Destroying this leaves the process running.
class ProcessOutput {
 public:
  ProcessOutput(ProcessOutput&&) noexcept;
  ProcessOutput& operator=(ProcessOutput&&) noexcept;
  ~ProcessOutput();

  // As it was when following began.
  const ProcessInfo& process() const { return process_; }

  // Waits for more output, also through a pause. Nothing once the process has ended.
  std::optional<OutputChunk> next();

  // Once next() has given nothing.
  const ExitStatus& exit() const { return exit_.value(); }

 private:
  friend class GuestProcesses;
  ProcessOutput(std::unique_ptr<AgentCall> call, OutputOffsets from);

  std::unique_ptr<AgentCall> call_;
  ProcessInfo process_;
  bool was_there_ = false;
  OutputOffsets offsets_;
  std::optional<ExitStatus> exit_;
};

// The commands of one sandbox. A command that fails is a result and not an error. An unknown id
// throws kProcessNotFound, and a requested stop kCancelled. Safe from many threads.
class GuestProcesses {
 public:
  enum class OnStop : uint8_t { kKill, kLeaveRunning };

  explicit GuestProcesses(std::shared_ptr<AgentConnections> connections);

  // Runs to the end with `input` as all of its standard input. A call that joins a process
  // gives it no input. So a stop always kills one that has had only a part of a large input.
  CommandResult run(Command command, std::string_view input = {}, std::stop_token stop = {},
                    OnStop on_stop = OnStop::kKill) const;

  // Starts in the background.
  ProcessInfo start(Command command, std::stop_token stop = {}) const;

  // Starts, and follows from the first byte. Input is written from another thread.
  ProcessOutput stream(Command command, std::stop_token stop = {}) const;

  // Follows a running or finished process. An offset past the end means "from now on".
  ProcessOutput attach(const std::string& id, OutputOffsets from = {},
                       std::stop_token stop = {}) const;

  // Waits for the end of a process, and gives what is kept of its output.
  CommandResult wait(const std::string& id, std::stop_token stop = {}) const;

  // Waits while the process is behind with reading. Returns false if its input is closed.
  bool write_stdin(const std::string& id, std::string_view bytes, std::stop_token stop = {}) const;

  // On a terminal this types the end-of-file character.
  void close_stdin(const std::string& id, std::stop_token stop = {}) const;

  // To the process's group. SIGKILL is kill().
  void signal(const std::string& id, int signal_number, std::stop_token stop = {}) const;

  // Ends the whole process tree, also what a finished process left behind, and waits until it has.
  void kill(const std::string& id, std::stop_token stop = {}) const;

  void resize(const std::string& id, TerminalSize size, std::stop_token stop = {}) const;

  ProcessInfo get(const std::string& id, std::stop_token stop = {}) const;

  // The running processes and the latest finished ones, oldest first.
  std::vector<ProcessInfo> list(std::stop_token stop = {}) const;

 private:
  static CommandResult collect(ProcessOutput output);

  std::shared_ptr<AgentConnections> connections_;
};

}  // namespace hutch
