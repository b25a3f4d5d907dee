#include "service/fleet/previews.h"

#include <algorithm>

#include "base/fail.h"
#include "base/random.h"
#include "service/fleet/database.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/registry.h"
#include "service/fleet/revocations.h"

namespace hutch {
namespace {

constexpr size_t kPreviewTokenBytes = 16;

Preview read_preview(Row& row) {
  return {.label = row.text(),
          .port = static_cast<uint16_t>(row.integer()),
          .is_public = row.integer() != 0};
}

}  // namespace

Preview Previews::open(const ManagedSandbox& managed, uint16_t port, bool is_public) {
  std::unique_lock lock(mutex_);
  const std::vector<Preview> previews = list(managed);
  const auto old = std::ranges::find(previews, port, &Preview::port);
  if (old != previews.end() && old->is_public == is_public) {
    return *old;
  }
  if (old != previews.end()) {
    erase(managed, *old);
  } else if (previews.size() >= kMaxPerSandbox) {
    fail(ErrorCode::kLimitExceeded, "a sandbox has at most {} previews", kMaxPerSandbox);
  }
  Preview preview{
      .label = is_public ? fmt::format("{}-{}", port, managed.id()) : random_id(kPreviewTokenBytes),
      .port = port,
      .is_public = is_public};
  revoked_.remove_preview(preview.label, managed.id());
  if (database_.execute("INSERT INTO previews (label, sandbox, port, public) "
                        "SELECT ?, id, ?, ? FROM sandboxes WHERE id = ?",
                        {preview.label, port, is_public, managed.id()}) == 0) {
    fail(ErrorCode::kSandboxStopped, "sandbox {} has stopped: create another", managed.id());
  }
  lock.unlock();
  if (old != previews.end()) {
    database_.checkpoint();
  } else {
    database_.sync();
  }
  managed.record_event(EventType::kCreated, {{"preview", std::to_string(port)},
                                             {"access", is_public ? "public" : "private"}});
  return preview;
}

std::vector<Preview> Previews::list(const ManagedSandbox& managed) const {
  std::vector<Preview> previews;
  database_.query(
      "SELECT label, port, public, intact FROM checked_previews WHERE sandbox = ? ORDER BY port",
      {managed.id()}, [&](Row& row) { previews.push_back(read_preview(row)); });
  return previews;
}

void Previews::revoke(const ManagedSandbox& managed, uint16_t port) {
  std::unique_lock lock(mutex_);
  const std::vector<Preview> previews = list(managed);
  const auto found = std::ranges::find(previews, port, &Preview::port);
  if (found == previews.end()) {
    fail(ErrorCode::kNotFound, "sandbox {} has no preview of port {}", managed.id(), port);
  }
  erase(managed, *found);
  lock.unlock();
  database_.checkpoint();
  managed.record_event(EventType::kDeleted, {{"preview", std::to_string(port)}});
}

void Previews::erase(const ManagedSandbox& managed, const Preview& preview) {
  revoked_.add_preview(preview.label, managed.id());
  database_.execute("DELETE FROM previews WHERE label = ?", {preview.label});
  if (const auto revocation = stop_sources_[preview.label].lock()) {
    revocation->request_stop();
  }
  stop_sources_.erase(preview.label);
}

std::optional<PreviewRequest> Previews::begin_request(const std::string& label) {
  const std::scoped_lock lock(mutex_);
  PreviewRequest routed;
  std::string sandbox_id;
  database_.query(
      "SELECT label, port, public, sandbox, intact FROM checked_previews WHERE label = ?", {label},
      [&](Row& row) {
        routed.preview = read_preview(row);
        sandbox_id = row.text();
      });
  routed.managed = registry_.find(Tenant::administrator(), sandbox_id);
  if (!routed.managed) {
    return std::nullopt;
  }
  if (!stop_sources_.contains(label)) {
    std::erase_if(stop_sources_, [](const auto& entry) { return entry.second.expired(); });
  }
  std::weak_ptr<std::stop_source>& shared = stop_sources_[label];
  if (shared.use_count() >= kMaxRequests) {
    fail(ErrorCode::kBusy, "a preview serves at most {} requests at once", kMaxRequests);
  }
  std::shared_ptr<std::stop_source> revocation = shared.lock();
  if (!revocation) {
    revocation = std::make_shared<std::stop_source>();
    shared = revocation;
  }
  routed.revocation = std::move(revocation);
  return routed;
}

}  // namespace hutch
