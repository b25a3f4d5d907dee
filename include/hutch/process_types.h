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

struct Command {
  // Set one of these two: a program with its arguments, or a line for bash (or for sh, in an image
  // without bash).
  std::vector<std::string> argv;
  std::string shell;

  // Relative to /workspace.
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
};

enum class OutputStream : uint8_t { kStdout, kStderr };

// A position in each output stream, in bytes from its start.
struct OutputOffsets {
  uint64_t out = 0;
  uint64_t err = 0;

  uint64_t& of(OutputStream stream) { return stream == OutputStream::kStdout ? out : err; }
  static void fields(auto& self, auto& codec) { codec(self.out, self.err); }
};

struct ExitStatus {
  // As a shell gives it: 126 if the program cannot be run, 127 if it is not found, and 128 + N for
  // signal N. 124 after a timeout.
  int32_t code = 0;

  // The signal that ended the process, or 0.
  int32_t signal = 0;

  bool timed_out = false;
  bool out_of_memory = false;

  // From spawn to exit, measured in the guest.
  uint64_t duration_ns = 0;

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

  static void fields(auto& self, auto& codec) {
    codec(self.id, self.pid, self.command, self.user, self.has_terminal, self.started_at_ms,
          self.output_size, self.exit);
  }
};

}  // namespace hutch
