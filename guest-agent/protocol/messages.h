#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "guest-agent/protocol/frame.h"
#include "guest-agent/protocol/machine_types.h"
#include "hutch/file_types.h"
#include "hutch/process_types.h"

// A paused sandbox wakes with the agent that it went to sleep with. So a number or a field here
// never changes: a new version adds types, or appends fields to the end of a message.

namespace hutch::agent {

inline constexpr uint32_t kProtocolVersion = 6;
inline constexpr uint32_t kOldestProtocolVersion = 1;
inline constexpr uint32_t kVsockPort = 1024;

enum class MessageType : uint16_t {
  // Any call.
  kAck = 1,
  kPing = 2,
  kHangUp = 3,
  kPong = 4,
  kNext = 5,
  kDone = 6,
  kFailure = 7,

  // The machine.
  kHello = 100,
  kPrepare = 101,
  kAgentInfo = 102,
  kSync = 103,
  kSettle = 104,
  kMount = 105,
  kUnmount = 106,
  kConnect = 107,
  kSetDate = 108,
  kUseKvmClock = 109,
  kAskJobs = 110,
  kJobsState = 111,
  kAskStats = 112,
  kStats = 113,

  // Processes.
  kStart = 200,
  kAttach = 201,
  kStarted = 202,
  kOutput = 203,
  kExited = 204,
  kInput = 205,
  kInputTaken = 206,
  kSignal = 207,
  kResize = 208,
  kListProcesses = 209,
  kProcessList = 210,
  kMakeJob = 211,

  // Files.
  kReadFile = 300,
  kWriteFile = 301,
  kFilePiece = 302,
  kListFiles = 303,
  kFileBatch = 304,
  kStat = 305,
  kFileStatus = 306,
  kRemove = 307,
  kRename = 308,
  kMakeDirectory = 309,
  kMakeSymlink = 310,
  kSetMode = 311,
  kReadFolder = 312,
  kWriteFolder = 313,
  kFolderBatch = 314,
  kFolderWritten = 315,
  kWatchFolder = 316,
  kChanges = 317,
};

// Codes a field that a later version appended to a message. An older peer's message ends before the
// field, which then keeps its default.
void appended(auto& codec, auto& field) {
  if constexpr (requires { codec.remaining(); }) {
    if (codec.remaining() == 0) {
      return;
    }
  }
  codec(field);
}

template <MessageType Type>
struct EmptyMessage {
  static constexpr auto kType = Type;
  static void fields(auto& /*self*/, auto& /*codec*/) {}
};

// These three come from the host, and are left out of its count of sent bytes. Ack only carries
// its header, Ping asks for a Pong, and HangUp ends the stream and its call for good.
using Ack = EmptyMessage<MessageType::kAck>;
using Ping = EmptyMessage<MessageType::kPing>;
using HangUp = EmptyMessage<MessageType::kHangUp>;

using Pong = EmptyMessage<MessageType::kPong>;
// Asks for the next piece of a download or batch of a listing.
using Next = EmptyMessage<MessageType::kNext>;

// The reply to a request, unless another is named.
using Done = EmptyMessage<MessageType::kDone>;

// Can take the place of any reply, and ends the call.
struct Failure {
  static constexpr auto kType = MessageType::kFailure;
  std::string code;
  std::string message;
  static void fields(auto& self, auto& codec) { codec(self.code, self.message); }
};

// The machine. Hello and Prepare are answered by AgentInfo.

using Hello = EmptyMessage<MessageType::kHello>;
// Flushes every file system, empties the volumes' journals, and gives back what a save need not
// hold: clean page cache, free pages, and the blocks of deleted files.
using Sync = EmptyMessage<MessageType::kSync>;
// Drops all other calls, forgets finished processes, and syncs, as before a template is saved. The
// page cache so far becomes the template's, which a Sync leaves alone.
using Settle = EmptyMessage<MessageType::kSettle>;

struct Prepare {
  static constexpr auto kType = MessageType::kPrepare;
  static constexpr size_t kSeedSize = 32;
  int64_t time_ns = 0;
  std::string seed;
  GuestSetup setup;
  static void fields(auto& self, auto& codec) {
    codec(self.time_ns, self.seed, self.setup);
    appended(codec, self.setup.user);
    appended(codec, self.setup.runs_entrypoint);
    appended(codec, self.setup.volume_sizes);
  }
};

struct AgentInfo {
  static constexpr auto kType = MessageType::kAgentInfo;
  uint32_t version = kProtocolVersion;
  static void fields(auto& self, auto& codec) { codec(self.version); }
};

// These two are new in version 2.
struct SetDate {
  static constexpr auto kType = MessageType::kSetDate;
  int64_t time_ns = 0;
  static void fields(auto& self, auto& codec) { codec(self.time_ns); }
};

using UseKvmClock = EmptyMessage<MessageType::kUseKvmClock>;
inline constexpr const char* kClockSource =
    "/sys/devices/system/clocksource/clocksource0/current_clocksource";

// New in version 5, and answered by JobsState.
using AskJobs = EmptyMessage<MessageType::kAskJobs>;

struct JobsState {
  static constexpr auto kType = MessageType::kJobsState;
  bool keep_awake = false;
  static void fields(auto& self, auto& codec) { codec(self.keep_awake); }
};

// New in version 5, and answered by Stats.
using AskStats = EmptyMessage<MessageType::kAskStats>;

struct Stats {
  static constexpr auto kType = MessageType::kStats;
  // Of all CPUs, since the boot.
  uint64_t busy_ticks = 0;
  uint64_t idle_ticks = 0;
  uint64_t memory_used = 0;
  uint64_t memory_cached = 0;
  uint64_t memory_total = 0;
  uint64_t disk_used = 0;
  uint64_t disk_total = 0;
  static void fields(auto& self, auto& codec) {
    codec(self.busy_ticks, self.idle_ticks, self.memory_used, self.memory_cached, self.memory_total,
          self.disk_used, self.disk_total);
  }
};

struct Mount {
  static constexpr auto kType = MessageType::kMount;
  SlotMount volume;
  static void fields(auto& self, auto& codec) { codec(self.volume); }
};

struct Unmount {
  static constexpr auto kType = MessageType::kUnmount;
  uint32_t slot = 0;
  bool write_back = true;
  static void fields(auto& self, auto& codec) { codec(self.slot, self.write_back); }
};

// After its Done the stream carries the TCP connection's bytes, and no more frames.
struct Connect {
  static constexpr auto kType = MessageType::kConnect;
  uint16_t port = 0;
  static void fields(auto& self, auto& codec) { codec(self.port); }
};

// Processes. Start and Attach are answered by Started and, if they follow, by any number of Output
// and one Exited.

// Version 3 ends each message with this, once for each ExitStatus in it.
void append_usage(auto& codec, auto& status) {
  appended(codec, status.out_of_cpu_time);
  appended(codec, status.out_of_processes);
  appended(codec, status.usage);
}

enum class Follow : uint8_t {
  kNo,
  // All output as it comes. The process waits for the reader.
  kLive,
  // What is kept, once the process has ended. Started waits too unless standard input is open, so
  // that a short command is answered in one packet.
  kAtExit,
};

struct Start {
  static constexpr auto kType = MessageType::kStart;
  Command command;
  Follow follow = Follow::kNo;
  bool kill_on_hang_up = false;
  std::string input;

  // A hash of the input that will follow in Input messages. It serves only to tell a retry from a
  // different command with the same id.
  uint64_t later_input_hash = 0;

  // Command has no fields() of its own, so that it can grow: a new field goes at the end of this
  // list, where an older agent ignores it.
  static void fields(auto& self, auto& codec) {
    auto& command = self.command;
    codec(command.argv, command.shell, command.cwd, command.environment, command.user,
          command.timeout_ms, command.open_stdin, command.terminal, command.id);
    codec(self.follow, self.kill_on_hang_up, self.input, self.later_input_hash);
    appended(codec, command.limits);
    appended(codec, command.as_job);
    appended(codec, command.waits_for_output);
    appended(codec, command.note);
  }
};

// The command as one line of at most 512 bytes, for ProcessInfo::command.
std::string summary_of(const Command& command);

[[noreturn]] void fail_id_is_taken(const ProcessInfo& holder);

struct Attach {
  static constexpr auto kType = MessageType::kAttach;
  std::string id;
  Follow follow = Follow::kLive;
  OutputOffsets from;

  // The process stops waiting for its other followers.
  bool takes_over = false;

  static void fields(auto& self, auto& codec) {
    codec(self.id, self.follow, self.from);
    appended(codec, self.takes_over);
  }
};

struct Started {
  static constexpr auto kType = MessageType::kStarted;
  ProcessInfo process;
  bool was_there = false;
  static void fields(auto& self, auto& codec) {
    codec(self.process, self.was_there);
    if (self.process.exit) {
      append_usage(codec, *self.process.exit);
    }
    appended(codec, self.process.job);
    appended(codec, self.process.note);
  }
};

struct Output {
  static constexpr auto kType = MessageType::kOutput;
  OutputStream stream = OutputStream::kStdout;
  uint64_t offset = 0;
  std::string bytes;
  static void fields(auto& self, auto& codec) { codec(self.stream, self.offset, self.bytes); }
};

struct Exited {
  static constexpr auto kType = MessageType::kExited;
  ExitStatus status;
  static void fields(auto& self, auto& codec) {
    codec(self.status);
    append_usage(codec, self.status);
  }
};

struct Input {
  static constexpr auto kType = MessageType::kInput;
  std::string id;
  std::string bytes;
  bool close = false;
  // Where `bytes` lie in the whole input. Those that the process has been given are left out.
  std::optional<uint64_t> offset;

  static void fields(auto& self, auto& codec) {
    codec(self.id, self.bytes, self.close);
    appended(codec, self.offset);
  }
};

struct InputTaken {
  static constexpr auto kType = MessageType::kInputTaken;
  bool was_open = false;
  static void fields(auto& self, auto& codec) { codec(self.was_open); }
};

// SIGKILL is answered once the whole tree has ended.
struct Signal {
  static constexpr auto kType = MessageType::kSignal;
  std::string id;
  int32_t number = 0;
  static void fields(auto& self, auto& codec) { codec(self.id, self.number); }
};

struct Resize {
  static constexpr auto kType = MessageType::kResize;
  std::string id;
  TerminalSize size;
  static void fields(auto& self, auto& codec) { codec(self.id, self.size); }
};

// New in version 5.
struct MakeJob {
  static constexpr auto kType = MessageType::kMakeJob;
  std::string id;
  static void fields(auto& self, auto& codec) { codec(self.id); }
};

using ListProcesses = EmptyMessage<MessageType::kListProcesses>;

struct ProcessList {
  static constexpr auto kType = MessageType::kProcessList;
  std::vector<ProcessInfo> processes;
  static void fields(auto& self, auto& codec) {
    codec(self.processes);
    for (auto& process : self.processes) {
      if (process.exit) {
        append_usage(codec, *process.exit);
      }
    }
    for (auto& process : self.processes) {
      appended(codec, process.job);
    }
  }
};

// Files. Every first request starts with a FileTarget.

struct FileTarget {
  std::string user;
  std::string path;
  static void fields(auto& self, auto& codec) { codec(self.user, self.path); }
};

struct FilePiece {
  static constexpr auto kType = MessageType::kFilePiece;
  std::string bytes;
  bool last = false;

  // With the first piece of a download.
  std::optional<FileInfo> info;
  static void fields(auto& self, auto& codec) { codec(self.bytes, self.last, self.info); }
};

// This and each Next are answered by a FilePiece.
struct ReadFile {
  static constexpr auto kType = MessageType::kReadFile;
  FileTarget target;
  uint64_t offset = 0;
  uint64_t length = 0;
  static void fields(auto& self, auto& codec) { codec(self.target, self.offset, self.length); }
};

// Further pieces follow as FilePiece. The last is answered by FileStatus.
struct WriteFile {
  static constexpr auto kType = MessageType::kWriteFile;
  FileTarget target;
  std::optional<uint32_t> mode;
  FilePiece piece;
  std::vector<FileAttribute> attributes = {};
  static void fields(auto& self, auto& codec) {
    codec(self.target, self.mode, self.piece);
    appended(codec, self.attributes);
  }
};

// This and each Next are answered by a FileBatch.
struct ListFiles {
  static constexpr auto kType = MessageType::kListFiles;
  FileTarget target;
  uint32_t depth = 1;
  bool with_attributes = false;
  static void fields(auto& self, auto& codec) {
    codec(self.target, self.depth);
    appended(codec, self.with_attributes);
  }
};

struct FileBatch {
  static constexpr auto kType = MessageType::kFileBatch;
  std::vector<FileInfo> files;
  bool last = false;
  static void fields(auto& self, auto& codec) {
    codec(self.files, self.last);
    for (auto& file : self.files) {
      appended(codec, file.attributes);
    }
  }
};

struct Stat {
  static constexpr auto kType = MessageType::kStat;
  FileTarget target;
  bool follow_link = true;
  bool with_attributes = false;
  static void fields(auto& self, auto& codec) {
    codec(self.target, self.follow_link);
    appended(codec, self.with_attributes);
  }
};

struct FileStatus {
  static constexpr auto kType = MessageType::kFileStatus;
  FileInfo info;

  // After a write: see FilesChanged.
  bool is_synced = false;
  static void fields(auto& self, auto& codec) {
    codec(self.info);
    appended(codec, self.is_synced);
    appended(codec, self.info.attributes);
  }
};

// The Done that answers each of the requests below.
struct FilesChanged {
  static constexpr auto kType = MessageType::kDone;

  // Whether the change is on the disk. Version 1 leaves it in memory.
  bool is_synced = false;
  static void fields(auto& self, auto& codec) { appended(codec, self.is_synced); }
};

struct Remove {
  static constexpr auto kType = MessageType::kRemove;
  FileTarget target;
  bool recursive = false;
  static void fields(auto& self, auto& codec) { codec(self.target, self.recursive); }
};

struct Rename {
  static constexpr auto kType = MessageType::kRename;
  FileTarget target;
  std::string to;
  static void fields(auto& self, auto& codec) { codec(self.target, self.to); }
};

struct MakeDirectory {
  static constexpr auto kType = MessageType::kMakeDirectory;
  FileTarget target;
  static void fields(auto& self, auto& codec) { codec(self.target); }
};

struct MakeSymlink {
  static constexpr auto kType = MessageType::kMakeSymlink;
  FileTarget target;
  std::string link_target;
  static void fields(auto& self, auto& codec) { codec(self.target, self.link_target); }
};

struct SetMode {
  static constexpr auto kType = MessageType::kSetMode;
  FileTarget target;
  uint32_t mode = 0;
  static void fields(auto& self, auto& codec) { codec(self.target, self.mode); }
};

}  // namespace hutch::agent
