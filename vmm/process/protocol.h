#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "vmm/machine_spec.h"

// How a supervisor and hutch-vmm talk. The monitor inherits a listening SOCK_SEQPACKET socket. Each
// packet from the supervisor is a Request and its argument, and gets one Reply. A new connection
// replaces the previous one, which is how a restarted supervisor adopts a monitor.
//
// Monitors keep running through an upgrade, so a number or a field here never changes. A new
// version adds requests or appends fields to a message, and still serves older monitors.

namespace hutch::vmm {

inline constexpr uint32_t kControlVersion = 2;
inline constexpr uint32_t kOldestControlVersion = 1;

// The monitor's stderr is a log file, where it writes why it ended. It locks that file
// (F_OFD_SETLK) while a disk waits for the host. Unlike a message, a lock needs no free space, can
// be read without waiting for the monitor, and outlasts a supervisor.
//
// The other descriptors that hutch-vmm starts with:
inline constexpr int kControlListenerFd = 3;
// With kTiedFlag: a pipe from the supervisor. The monitor ends when the supervisor's end closes.
inline constexpr int kLifelineFd = 4;

inline constexpr const char* kTiedFlag = "--tied";
// For a monitor that root starts: it takes a user id of its own.
inline constexpr const char* kOwnUserFlag = "--own-user";
// The monitor runs without namespaces and seccomp.
inline constexpr const char* kUnconfinedFlag = "--unconfined";
// The monitor only confines itself and exits, to show whether this host allows that.
inline constexpr const char* kProbeFlag = "--probe";

enum class Request : uint8_t {
  kStatus,  // Answers with a Status.
  // Takes a generation, a MachineSpec, Unsynced and the spec's WorkingSetUse, and answers
  // with Started.
  kStart,
  kFreeze,
  kThaw,
  kSaveState,   // Takes a pipe to write to.
  kSaveMemory,  // Takes a pipe to write a layer to. So a monitor never holds a writable layer.

  kPlugDisk = 7,      // Takes a FileDiskSpec.
  kAttachTap,         // Takes an Fd.
  kConsole,           // Answers with the last of the console's output.
  kRecordWorkingSet,  // Takes a pipe to write to.
  kType,              // Takes input for the console, and answers with how much it took.

  // The rest are of version 2.

  // Takes a socket and an empty scratch file. The guest stops for a moment, and goes on with that
  // file. A copy of the monitor, as it was in that moment, answers kSaveState and kSaveMemory on
  // the socket until that is shut down. After an error, the guest runs on with its old scratch
  // file.
  kCapture,
  kRebase,  // Takes a generation and a RebaseSpec.
};

struct Status {
  uint32_t version = kControlVersion;
  // The supervisor's number for the layers that the machine stands on.
  uint64_t generation = 0;
  bool frozen = false;

  static void fields(auto& self, auto& codec) { codec(self.version, self.generation, self.frozen); }
};

// Files and folders to sync when the guest first flushes its root disk, so that a start need not
// wait for that. The monitor closes them before the guest runs: only its io_uring keeps them.
using Unsynced = std::vector<Fd>;

struct Started {
  // Whether the restored guest's TSC runs at another frequency than the guest was told.
  bool tsc_drifts = false;

  static void fields(auto& self, auto& codec) { codec(self.tsc_drifts); }
};

struct Reply {
  // The name of an ErrorCode, or empty.
  std::string error;
  // The error's message, or the answer.
  std::string body;

  static void fields(auto& self, auto& codec) { codec(self.error, self.body); }
};

}  // namespace hutch::vmm
