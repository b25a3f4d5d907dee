#pragma once

#include <cstdint>
#include <functional>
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

// One output stream of a finished process, cut down to kKeptOutputSize.
struct KeptOutput {
  // All of the output, or its head followed by its tail.
  std::string bytes;

  // How much the process wrote.
  uint64_t size = 0;

  // If is_cut(), the offset in `bytes` where the head ends and the tail begins.
  static constexpr size_t kCutAt = kKeptOutputSize / 2;
  bool is_cut() const { return size > bytes.size(); }
};

struct CommandResult {
  std::string id;
  ExitStatus exit;
  KeptOutput out;
  KeptOutput err;
  JobState job = JobState::kNone;
};

struct OutputChunk {
  OutputStream stream = OutputStream::kStdout;

  // The position of `bytes` in the stream. It skips ahead only over output that the guest dropped
  // while nobody was following the process.
  uint64_t offset = 0;
  std::string bytes;
};

// A process's output as it comes, for one thread at a time. The process waits for a slow reader, so
// nothing is lost. Destroying this leaves the process running, unless its stream() was cancelled.
class ProcessOutput {
 public:
  ProcessOutput(ProcessOutput&&) noexcept;
  ProcessOutput& operator=(ProcessOutput&&) noexcept;
  ~ProcessOutput();

  // The process as it was when this object was made.
  const ProcessInfo& process() const { return process_; }

  // Waits for more output, also while the sandbox is paused. Returns nothing once the process has
  // ended.
  std::optional<OutputChunk> next();

  // Makes next() wake a paused sandbox, as a wait for the process's result does.
  void wake_if_paused();

  // Valid once next() has returned nothing.
  const ExitStatus& exit() const { return exit_.value(); }

 private:
  friend class GuestProcesses;
  ProcessOutput(std::unique_ptr<AgentCall> call, OutputOffsets from);
  std::optional<OutputChunk> receive();
  void act_on_stop();

  std::unique_ptr<AgentCall> call_;
  std::function<void()> on_stop_;
  ProcessInfo process_;
  bool was_there_ = false;
  OutputOffsets offsets_;
  std::optional<ExitStatus> exit_;
};

// The processes of one sandbox, from Sandbox::processes(). A command that fails gives a result, not
// an Error. An unknown id throws kProcessNotFound, and a requested stop throws kCancelled. Safe
// from many threads.
class GuestProcesses {
 public:
  // What run() and stream() do to their process when a stop is requested.
  enum class OnStop : uint8_t { kKill, kLeaveRunning };

  // For Hutch's own programs: libhutch does not export this constructor.
  explicit GuestProcesses(std::shared_ptr<AgentConnections> connections);

  // Runs a command to its end, with `input` as all of its standard input. A call that joins a
  // process (see Command::id) sends it no input. So a stop that comes while a large input is being
  // sent kills the process even with kLeaveRunning, since no later call could send the rest.
  CommandResult run(Command command, std::string_view input = {}, std::stop_token stop = {},
                    OnStop on_stop = OnStop::kKill) const;

  // Starts a command in the background. A call that is cancelled may have started it.
  ProcessInfo start(Command command, std::stop_token stop = {}) const;

  // Starts a command, and follows its output from the first byte. To give it input, call
  // write_stdin() from another thread.
  ProcessOutput stream(Command command, std::stop_token stop = {},
                       OnStop on_stop = OnStop::kKill) const;

  // Follows a running or finished process. An offset past the end means "from now on".
  ProcessOutput attach(const std::string& id, OutputOffsets from = {},
                       std::stop_token stop = {}) const;

  // As attach(), in place of a reader that ended while the sandbox was paused, or was killed. The
  // guest keeps what that reader had not read for a minute of its own time, and the process then
  // stops waiting for it.
  ProcessOutput take_over(const std::string& id, OutputOffsets from,
                          std::stop_token stop = {}) const;

  // Waits for the end of a process, and gives what is kept of its output.
  CommandResult wait(const std::string& id, std::stop_token stop = {}) const;

  // Blocks while the process's input is full. Returns false if that input is closed.
  bool write_stdin(const std::string& id, std::string_view bytes, std::stop_token stop = {}) const;

  // The same for `bytes` that lie at `offset` in the whole input. The process gets none of them
  // twice, so a call that was cancelled can be made again.
  bool write_stdin_at(const std::string& id, uint64_t offset, std::string_view bytes,
                      std::stop_token stop = {}) const;

  // On a terminal this types the end-of-file character.
  void close_stdin(const std::string& id, std::stop_token stop = {}) const;

  // Signals the process's group. With SIGKILL it does what kill() does.
  void signal(const std::string& id, int signal_number, std::stop_token stop = {}) const;

  // Kills the whole process tree, including what a finished process left running, and waits for it
  // to end.
  void kill(const std::string& id, std::stop_token stop = {}) const;

  void resize(const std::string& id, TerminalSize size, std::stop_token stop = {}) const;

  // Makes a command a job, whose log starts with what is kept of its output.
  void make_job(const std::string& id, std::stop_token stop = {}) const;

  ProcessInfo get(const std::string& id, std::stop_token stop = {}) const;

  // The running processes and the latest finished ones, oldest first.
  std::vector<ProcessInfo> list(std::stop_token stop = {}) const;

 private:
  static CommandResult collect(ProcessOutput output);

  std::shared_ptr<AgentConnections> connections_;
};

}  // namespace hutch
