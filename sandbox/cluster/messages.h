#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/codec.h"
#include "sandbox/settings.h"

// What a cluster's service asks of the node that runs a sandbox. A request is a POST to
// /v1/JOB/VERB, and its body and that of the answer are in the form of base/codec.h. Any status but
// 200 or 101 comes with a Refusal.
namespace hutch::cluster {

namespace verb {
// Takes Secrets, and answers with a Report.
inline constexpr const char* kReport = "report";
// The connection becomes a stream to the guest's agent.
inline constexpr const char* kAgent = "agent";
inline constexpr const char* kBeginUse = "begin-use";
// Answers with the last Report.
inline constexpr const char* kPause = "pause";
// Answers with the text of a manifest.
inline constexpr const char* kCheckpoint = "checkpoint";
// Takes whether it is cold. For a sandbox that has crashed.
inline constexpr const char* kWake = "wake";
// Answers with network::Settings and Denials.
inline constexpr const char* kNetwork = "network";
// Takes network::Settings and Secrets.
inline constexpr const char* kSetNetwork = "set-network";
// The record has changed under the node, which need not wait for its next renewal to learn so.
inline constexpr const char* kLook = "look";
}  // namespace verb

struct Refusal {
  // The name of an ErrorCode.
  std::string code;
  std::string detail;

  static void fields(auto& self, auto& codec) { codec(self.code, self.detail); }
};

// Those that the sandbox may use.
struct Secrets {
  struct Entry {
    std::string key;
    // Empty for one that has been deleted.
    std::string sealed;

    static void fields(auto& self, auto& codec) { codec(self.key, self.sealed); }
  };

  std::string scope;
  std::vector<Entry> entries;

  static void fields(auto& self, auto& codec) { codec(self.scope, self.entries); }
};

struct Report {
  SandboxState state = SandboxState::kRunning;
  std::string reason;
  // Its guest stands still, since the node cannot reach the store.
  bool is_held = false;
  std::string run_id;
  // In nanoseconds, and the first since 1970.
  int64_t started = 0;
  int64_t duration = 0;
  int64_t cpu_time = 0;
  // Since this node took the sandbox.
  network::Traffic traffic;
  uint64_t stored_bytes = 0;
  uint64_t last_snapshot_bytes = 0;
  uint64_t private_memory = 0;
  uint64_t page_faults = 0;

  static void fields(auto& self, auto& codec) {
    codec(self.state, self.reason, self.is_held, self.run_id, self.started, self.duration,
          self.cpu_time, self.traffic.bytes_sent, self.traffic.bytes_received, self.stored_bytes,
          self.last_snapshot_bytes, self.private_memory, self.page_faults);
  }
};

struct DenialEntry {
  network::Denial denial;
  // In nanoseconds since 1970.
  int64_t time = 0;

  static void fields(auto& self, auto& codec) {
    auto& denial = self.denial;
    codec(denial.protocol, denial.name, denial.address, denial.port, denial.reason, denial.count,
          self.time);
  }
};

using Denials = std::vector<DenialEntry>;

}  // namespace hutch::cluster
