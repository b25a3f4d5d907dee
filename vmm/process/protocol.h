#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "vmm/machine_spec.h"

// How an owner and hutch-vmm talk. The monitor inherits a listening SOCK_SEQPACKET socket. Each
// packet from the owner is a Request and its argument, and is answered by one Reply. A new
// connection takes the place of the last, which is how a restarted owner adopts a monitor.
//
// Monitors run on through an upgrade. So a number or a field here never changes: a new version adds
// requests, or appends fields to a message, and the owner goes on serving older monitors.

namespace hutch::vmm {

inline constexpr uint32_t kControlVersion = 1;
inline constexpr uint32_t kOldestControlVersion = 1;

// The descriptors that hutch-vmm starts with, beside its stderr. There it says why it ends, and it
// holds a lock on that file (F_OFD_SETLK) while a disk waits for the host. Unlike a message, a lock
// needs no free space, can be read without waiting for the monitor, and outlasts an owner.
inline constexpr int kControlListenerFd = 3;
// With kTiedFlag: a pipe whose end is the monitor's too.
inline constexpr int kLifelineFd = 4;

inline constexpr const char* kTiedFlag = "--tied";
// For a monitor that root starts: it takes a user id of its own.
inline constexpr const char* kOwnUserFlag = "--own-user";
// It goes without namespaces and seccomp.
inline constexpr const char* kUnconfinedFlag = "--unconfined";
// It only confines itself and exits, to show whether this host allows that.
inline constexpr const char* kProbeFlag = "--probe";

enum class Request : uint8_t {
  kStatus,      // Answers with a Status.
  kStart,       // Takes a generation, a MachineSpec and Unsynced, and answers with Started.
  kFreeze,      //
  kThaw,        //
  kSaveState,   // Takes a pipe to write to.
  kSaveMemory,  // Takes a pipe to write a layer to. So a monitor never holds a writable layer.
  kRebase,      // Takes a generation and a RebaseSpec.
  kPlugDisk,    // Takes a FileDiskSpec.
  kAttachTap,   // Takes an Fd.
  kConsole,     // Answers with the last of the console's output.
  kRecordWorkingSet,  // Takes a pipe to write to.
  kType,              // Takes input for the console, and answers with how much it took.
};

struct Status {
  uint32_t version = kControlVersion;
  // The owner's number for the layers that the machine stands on.
  uint64_t generation = 0;
  bool frozen = false;

  static void fields(auto& self, auto& codec) { codec(self.version, self.generation, self.frozen); }
};

// Files and folders to sync when the guest first flushes its root disk, so that a start need not
// wait for that. The monitor closes them before the guest runs: only its io_uring keeps them.
using Unsynced = std::vector<Fd>;

struct Started {
  // See tsc_drifts().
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
