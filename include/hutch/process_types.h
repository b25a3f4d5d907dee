#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// How commands and their results are described, in the library and on the wire alike.

namespace hutch {

// How much the guest keeps of each output stream: half from its start, and half from its end.
inline constexpr size_t kKeptOutputSize = size_t{1} << 20;

struct TerminalSize {
  uint16_t rows = 24;
  uint16_t columns = 80;

  static void fields(auto& self, auto& codec) { codec(self.rows, self.columns); }
};

// What a command and all that it starts may use together. 0 is no limit but the sandbox's own. root
// in the guest can lift these, so run code that you do not trust as a user without sudo.
struct CommandLimits {
  // In bytes, and at least kMinMemoryLimit. Past it, the whole process tree is killed.
  uint64_t memory = 0;

  // The sum over all vCPUs. Past it, the whole process tree is killed as by a timeout.
  uint64_t cpu_time_ms = 0;

  // Processes and threads at one time. Past it, fork(2) fails.
  uint32_t processes = 0;

  bool operator==(const CommandLimits&) const = default;
  static void fields(auto& self, auto& codec) {
    codec(self.memory, self.cpu_time_ms, self.processes);
  }
};

inline constexpr uint64_t kMinMemoryLimit = uint64_t{4} << 20;

// The id of the process that SandboxOptions::entrypoint starts.
inline constexpr const char* kEntrypointId = "entrypoint";

// A job is a command that nobody waits for. Its output, and that of what it leaves running, also
// goes to the file job_log_path(), and while it works its sandbox is not idle, for up to an hour.
enum class AsJob : uint8_t {
  kNo,
  kAtOnce,
  // If it ends and leaves processes, as a shell line with & does.
  kIfLeftRunning,
};

// A job runs until its last process has ended.
enum class JobState : uint8_t { kNone, kRunning, kEnded };

inline std::string job_log_path(const std::string& id) {
  return "/var/log/jobs/" + id + ".log";
}

struct Command {
  // Set one of these two: a program with its arguments, or a line for bash (or for sh, in an image
  // without bash).
  std::vector<std::string> argv;
  std::string shell;

  // Relative to the working folder, which is /workspace or an OCI image's WorkingDir.
  std::string cwd;

  // KEY=VALUE entries, on top of the image's and the sandbox's.
  std::vector<std::string> environment;

  // A name or a number, with an optional ":GROUP". Empty for the guest's default user.
  std::string user;

  // After this time the whole process tree is killed, and the exit code is 124. 0 for no limit.
  uint64_t timeout_ms = 0;

  // Keeps standard input open for write_stdin(). Otherwise the command reads an empty input.
  bool open_stdin = false;

  // Runs on a pseudo-terminal, whose input is always open and whose output is all on stdout.
  std::optional<TerminalSize> terminal;

  // The process's id: up to 64 letters, digits, '.', '_' and '-'. Empty for a random id. While a
  // process with this id is listed, starting the same command joins that process, and starting a
  // different command throws kConflict. In a fork, or a sandbox made from a snapshot, the ids of
  // the processes that had finished are free again.
  std::string id;

  CommandLimits limits = {};

  AsJob as_job = AsJob::kNo;

  // The command lasts until all that it started have closed its output, and not only until its
  // first process ends. Its timeout then kills only that first process.
  bool waits_for_output = false;

  // Any text, which GuestProcesses::get() gives back.
  std::string note = {};
};

enum class OutputStream : uint8_t { kStdout, kStderr };

// A position in each output stream, in bytes from its start.
struct OutputOffsets {
  uint64_t out = 0;
  uint64_t err = 0;

  uint64_t& of(OutputStream stream) { return stream == OutputStream::kStdout ? out : err; }
  static void fields(auto& self, auto& codec) { codec(self.out, self.err); }
};

// What a command and all that it started had used when it ended, as the guest measured it.
struct CommandUsage {
  // In user space and in the kernel, over all vCPUs.
  uint64_t cpu_time_ns = 0;

  // The most memory that they held at one time, to within 1 MiB. It includes the page cache that
  // they filled, and not the files of a mapped image.
  uint64_t peak_memory = 0;

  static void fields(auto& self, auto& codec) { codec(self.cpu_time_ns, self.peak_memory); }
};

struct ExitStatus {
  // As a shell gives it: 126 if the program cannot be run, 127 if it is not found, and 128 + N for
  // signal N. 124 after a timeout.
  int32_t code = 0;

  // The signal that ended the process, or 0.
  int32_t signal = 0;

  // Whether it ran past its timeout or its limit on CPU time.
  bool timed_out = false;
  bool out_of_memory = false;

  // From spawn to exit, measured in the guest.
  uint64_t duration_ns = 0;

  // Whether the time that ran out was CPU time.
  bool out_of_cpu_time = false;

  // Whether the limit on processes made a fork(2) fail.
  bool out_of_processes = false;

  // Empty in a guest that Hutch 0.1.0 booted.
  std::optional<CommandUsage> usage = {};

  // A message appends the rest.
  static void fields(auto& self, auto& codec) {
    codec(self.code, self.signal, self.timed_out, self.out_of_memory, self.duration_ns);
  }
};

struct ProcessInfo {
  std::string id;
  int32_t pid = 0;

  // The start of the shell line, or of the arguments with spaces between them.
  std::string command;
  std::string user;
  bool has_terminal = false;

  // Since the Unix epoch, by the guest's clock.
  int64_t started_at_ms = 0;

  // How much the process has written so far, whether or not that output is still kept.
  OutputOffsets output_size;

  // Empty while the process runs.
  std::optional<ExitStatus> exit;

  JobState job = JobState::kNone;

  // Only from GuestProcesses::get().
  std::string note = {};

  // A message appends the rest.
  static void fields(auto& self, auto& codec) {
    codec(self.id, self.pid, self.command, self.user, self.has_terminal, self.started_at_ms,
          self.output_size, self.exit);
  }
};

}  // namespace hutch
