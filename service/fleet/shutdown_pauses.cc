#include "service/fleet/shutdown_pauses.h"

#include "base/fail.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

constexpr size_t kShutdownThreads = 128;

void pause_unless_ended(ManagedSandbox& managed) try {
  managed.pause_for(PauseReason::kShutdown);
} catch (const Error&) {
  if (managed.sandbox().status().state == SandboxState::kRunning) {
    throw;
  }
}

}  // namespace

ShutdownPauses::ShutdownPauses(FleetParts& parts)
    : parts_(parts),
      workers_(
          kShutdownThreads, {},
          [this](const std::string& id, const std::exception& error) {
            parts_.log(LogLevel::kError, "pause_failed",
                       {{"sandbox", id}, {"reason", error.what()}});
            const std::scoped_lock lock(mutex_);
            failures_.push_back(fmt::format("{}: {}", id, error.what()));
          },
          parts.host_clock) {}

void ShutdownPauses::begin() {
  for (const std::shared_ptr<ManagedSandbox>& managed : parts_.registry.census().watched) {
    if (begun_.insert(managed->id()).second) {
      workers_.assign(managed->tenant(), managed->id(),
                      [managed] { pause_unless_ended(*managed); });
    }
  }
}

void ShutdownPauses::finish() {
  workers_.finish();
  if (!failures_.empty()) {
    fail(ErrorCode::kInternal, "{} of the sandboxes could not be paused{}. The first was {}",
         failures_.size(),
         parts_.kind == FleetKind::kService ? ", and run on for the next service to adopt" : "",
         failures_.front());
  }
}

}  // namespace hutch
