#pragma once

#include <optional>
#include <string>

#include "api/input.h"
#include "service/fleet/requests.h"

// The front end stores nothing about a sandbox. What Hutch's own settings do not say is in labels,
// which a fork inherits. The other labels are the sandbox's metadata.

namespace hutch::api::e2b {

// The SDKs choose their features by this version of E2B's daemon.
inline constexpr const char* kEnvdVersion = "0.6.4";
inline constexpr const char* kDefaultUser = "user";

inline constexpr std::string_view kLabelPrefix = "hutch.e2b";
inline constexpr std::pair kMarkerLabel{"hutch.e2b", "true"};
inline constexpr const char* kTemplateLabel = "hutch.e2b.template";
// These are left out unless they differ from E2B's defaults.
inline constexpr const char* kUserLabel = "hutch.e2b.user";
inline constexpr const char* kFolderLabel = "hutch.e2b.workdir";
inline constexpr const char* kPrivatePortsLabel = "hutch.e2b.private-ports";
inline constexpr const char* kHostMaskLabel = "hutch.e2b.host-mask";
inline constexpr const char* kBootAfterTimeoutLabel = "hutch.e2b.boot-after-timeout";
inline constexpr const char* kBootAfterPauseLabel = "hutch.e2b.boot-after-pause";
inline constexpr const char* kIdempotencyLabel = "hutch.e2b.request";

inline bool is_e2b_sandbox(const SandboxInfo& info) {
  return info.record.labels.contains(kMarkerLabel.first);
}

// A sandbox as E2B sees it.
class SandboxView {
 public:
  explicit SandboxView(SandboxInfo info) : info_(std::move(info)) {}

  const SandboxInfo& info() const { return info_; }
  const std::string& id() const { return info_.record.id; }
  // Empty if it has none.
  std::string label(const char* key) const;

  // A pause that Hutch made for its own reasons is not seen, since the next call undoes it.
  bool is_paused() const;
  bool is_reachable() const;
  // Whether it was paused "without memory".
  bool boots_at_resume() const;

  std::string user() const;
  std::string working_folder() const;
  // What E2B tells each command and cell about its sandbox.
  std::map<std::string, std::string> variables() const;
  bool has_public_ports() const { return label(kPrivatePortsLabel).empty(); }
  std::optional<std::string> masked_host(uint16_t port) const;

  // For a list. A `get` adds to it.
  Json json() const;

 private:
  SandboxInfo info_;
};

}  // namespace hutch::api::e2b
