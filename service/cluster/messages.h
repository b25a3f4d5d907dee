#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/codec.h"
#include "hutch/sandbox_types.h"

// What a cluster's service asks of the node that runs a sandbox. A request is a POST to
// /v1/JOB/VERB, and its body and that of the answer are in the form of base/codec.h. Any status but
// 200 or 101 comes with a Refusal.
namespace hutch::cluster {

namespace verb {
// Takes Secrets, and whether a Condition is wanted too. Answers with a Report, and then that.
inline constexpr const char* kReport = "report";
// The connection becomes a stream to the guest's agent.
inline constexpr const char* kAgent = "agent";
inline constexpr const char* kBeginUse = "begin-use";
// May take whether it is only for an idle sandbox. Answers with the last Report, or with nothing if
// the sandbox is not idle.
inline constexpr const char* kPause = "pause";
// Answers with the text of a manifest.
inline constexpr const char* kSave = "checkpoint";
// Takes whether it is cold. For a sandbox that has crashed.
inline constexpr const char* kWake = "wake";
// For one that has crashed after a save. Answers with the text of a manifest.
inline constexpr const char* kNewestDisk = "newest-disk";
// Answers with network::Settings, Denials and network::Grants.
inline constexpr const char* kNetwork = "network";
// Takes network::Settings, Secrets and network::Grants.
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

// Of the guest on this node. See SandboxStatus and GuestLink.
struct Condition {
  // As in the record. Empty from a node that is too old to say.
  std::string holder;
  std::string loss;
  uint64_t incarnation = 0;
  bool is_stalled = false;

  static void fields(auto& self, auto& codec) {
    codec(self.holder, self.loss, self.incarnation, self.is_stalled);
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

// For a field at the end of a message, which an older peer leaves out.
template <typename T>
T get_appended(Decoder& decoder) {
  return decoder.remaining() > 0 ? decoder.get<T>() : T();
}

}  // namespace hutch::cluster
