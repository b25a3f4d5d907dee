#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/codec.h"
#include "hutch/sandbox_types.h"

// What a cluster's service asks of the node that runs a sandbox. A request is a POST to
// /v1/JOB/VERB, and the bodies of request and answer are encoded by base/codec.h. Any status but
// 200 or 101 comes with a Refusal.
namespace hutch::cluster {

namespace verb {
// Takes Secrets, and whether Health is wanted. Answers with a Report, and then if so with Health
// and the Denials since the last such answer.
inline constexpr const char* kReport = "report";
// The connection becomes a stream to the guest's agent.
inline constexpr const char* kAgent = "agent";
inline constexpr const char* kBeginUse = "begin-use";
// Takes whether to pause only an idle sandbox. Answers with the run's last Report, or with nothing
// if the sandbox was not idle.
inline constexpr const char* kPause = "pause";
// Answers with the text of a manifest.
inline constexpr const char* kSave = "checkpoint";
// For a sandbox that has crashed. Takes whether the wake is cold.
inline constexpr const char* kWake = "wake";
// For a sandbox that has crashed since its last save. Answers with the text of a manifest.
inline constexpr const char* kNewestDisk = "newest-disk";
// Answers with network::Settings, Denials and network::Grants.
inline constexpr const char* kNetwork = "network";
// Takes network::Settings, Secrets and network::Grants.
inline constexpr const char* kSetNetwork = "set-network";
// Answers with the end of what the guest has written to its console on this node.
inline constexpr const char* kConsole = "console";
// Makes the node renew its lease now, and so learn that the service has changed the record.
inline constexpr const char* kRenew = "look";
}  // namespace verb

struct Refusal {
  // The name of an ErrorCode.
  std::string code;
  std::string detail;

  static void fields(auto& self, auto& codec) { codec(self.code, self.detail); }
};

// The secrets that the sandbox may use, encrypted with the cluster's key.
struct Secrets {
  struct Entry {
    std::string key;
    // Empty for a secret that has been deleted.
    std::string sealed;

    static void fields(auto& self, auto& codec) { codec(self.key, self.sealed); }
  };

  std::string scope;
  std::vector<Entry> entries;

  static void fields(auto& self, auto& codec) { codec(self.scope, self.entries); }
};

// The sandbox's state and usage on its node.
struct Report {
  SandboxState state = SandboxState::kRunning;
  std::string reason;
  // The guest is stopped, because the node cannot reach the store.
  bool is_fenced = false;
  std::string run_id;
  // In nanoseconds. `started` counts from 1970.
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
    codec(self.state, self.reason, self.is_fenced, self.run_id, self.started, self.duration,
          self.cpu_time, self.traffic.bytes_sent, self.traffic.bytes_received, self.stored_bytes,
          self.last_snapshot_bytes, self.private_memory, self.page_faults);
  }
};

// What has befallen the guest on this node. See SandboxStatus and GuestLink for the fields.
struct Health {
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

  static DenialEntry of(const network::Denial& denial);
  network::Denial with_time() const;

  static void fields(auto& self, auto& codec) {
    auto& denial = self.denial;
    codec(denial.protocol, denial.name, denial.address, denial.port, denial.reason, denial.count,
          self.time);
  }
};

using Denials = std::vector<DenialEntry>;

struct ReportAnswer {
  Report report;
  Health health;
  Denials denials;
};

struct NetworkChange {
  network::Settings settings;
  Secrets secrets;
};

// Decoding throws kMalformedData for a message that is cut short or has a value out of range.
// This one is for the answers to kReport and kPause.
ReportAnswer decode_report_answer(std::string_view body);
// For the answer to kNetwork, which leaves out the traffic.
std::string encode_network_answer(const NetworkStatus& status);
NetworkStatus decode_network_answer(std::string_view body);
// For the request kSetNetwork.
std::string encode_network_change(const NetworkChange& change);
NetworkChange decode_network_change(std::string_view body);

// Reads a field at the end of a message. During a rolling upgrade, an older peer leaves it out.
template <typename T>
T get_appended(Decoder& decoder) {
  return decoder.remaining() > 0 ? decoder.get<T>() : T();
}

}  // namespace hutch::cluster
