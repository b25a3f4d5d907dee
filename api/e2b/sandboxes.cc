#include "api/e2b/sandboxes.h"

#include "base/timestamp.h"

namespace hutch::api::e2b {

std::string SandboxView::label(const char* key) const {
  const auto found = info_.record.labels.find(key);
  return found == info_.record.labels.end() ? "" : found->second;
}

bool SandboxView::is_paused() const {
  const PauseReason reason = info_.record.pause_reason;
  return info_.status.state == SandboxState::kCrashed ||
         (info_.status.state == SandboxState::kPaused &&
          (reason == PauseReason::kRequested || reason == PauseReason::kLeaseEnded));
}

bool SandboxView::is_reachable() const {
  return info_.status.state == SandboxState::kRunning ||
         (info_.status.state == SandboxState::kPaused && !info_.record.needs_explicit_wake());
}

bool SandboxView::boots_at_resume() const {
  const bool has_timed_out = info_.record.pause_reason == PauseReason::kLeaseEnded;
  return is_paused() &&
         !label(has_timed_out ? kBootAfterTimeoutLabel : kBootAfterPauseLabel).empty();
}

std::string SandboxView::user() const {
  return label(kUserLabel).empty() ? kDefaultUser : label(kUserLabel);
}

std::string SandboxView::working_folder() const {
  return label(kFolderLabel).empty() ? "~" : label(kFolderLabel);
}

std::map<std::string, std::string> SandboxView::variables() const {
  return {{"E2B_SANDBOX", "true"},
          {"E2B_SANDBOX_ID", id()},
          {"E2B_TEMPLATE_ID", label(kTemplateLabel)}};
}

std::optional<std::string> SandboxView::masked_host(uint16_t port) const {
  constexpr std::string_view kPort = "${PORT}";
  std::string host = label(kHostMaskLabel);
  for (size_t at = host.find(kPort); at != host.npos; at = host.find(kPort, at)) {
    host.replace(at, kPort.size(), std::to_string(port));
  }
  return host.empty() ? std::nullopt : std::optional(host);
}

Json SandboxView::json() const {
  const SandboxRecord& record = info_.record;
  Labels metadata = record.labels;
  std::erase_if(metadata, [](const auto& each) { return each.first.starts_with(kLabelPrefix); });
  Json::Array mounts;
  for (const MountInfo& mount : info_.volumes) {
    mounts.emplace_back(Json::Object{{"name", mount.volume_name}, {"path", mount.path}});
  }
  const std::optional<std::chrono::days> keep = record.policy.keep;
  return Json::Object{
      {"sandboxID", record.id},
      {"templateID", label(kTemplateLabel)},
      {"alias", label(kTemplateLabel)},
      {"clientID", "hutch"},
      {"state", is_paused() ? "paused" : "running"},
      {"startedAt", format_time(record.created)},
      {"endAt", format_time(info_.lease ? info_.lease->ends : std::chrono::system_clock::now())},
      {"cpuCount", info_.shape.cpus},
      {"memoryMB", info_.shape.memory / kMiB},
      {"diskSizeMB", info_.shape.disk / kMiB},
      {"envdVersion", kEnvdVersion},
      {"metadata", metadata},
      {"volumeMounts", std::move(mounts)},
      {"pausedRetentionSeconds", keep ? Json(std::chrono::seconds(*keep).count()) : Json()},
      {"expiresAt", info_.kept_until ? Json(format_time(*info_.kept_until)) : Json()}};
}

}  // namespace hutch::api::e2b
