#include "sandbox/fleet/previews.h"

#include <algorithm>

#include "base/fail.h"
#include "base/random.h"
#include "sandbox/fleet/database.h"
#include "sandbox/fleet/member.h"
#include "sandbox/fleet/revocations.h"
#include "sandbox/fleet/roster.h"

namespace hutch {
namespace {

constexpr size_t kTokenBytes = 16;

Preview read_preview(Row& row) {
  return {.label = row.text(),
          .port = static_cast<uint16_t>(row.integer()),
          .is_public = row.integer() != 0};
}

}  // namespace

Preview Previews::open(const Member& member, uint16_t port, bool is_public) {
  std::unique_lock lock(mutex_);
  const std::vector<Preview> previews = list(member);
  const auto old = std::ranges::find(previews, port, &Preview::port);
  if (old != previews.end() && old->is_public == is_public) {
    return *old;
  }
  if (old != previews.end()) {
    erase(member, *old);
  } else if (previews.size() >= kMaxPerSandbox) {
    fail(ErrorCode::kLimitExceeded, "a sandbox has at most {} previews", kMaxPerSandbox);
  }
  Preview preview{
      .label = is_public ? fmt::format("{}-{}", port, member.id()) : random_id(kTokenBytes),
      .port = port,
      .is_public = is_public};
  revoked_.remove_preview(preview.label, member.id());
  if (database_.execute("INSERT INTO previews (label, sandbox, port, public) "
                        "SELECT ?, id, ?, ? FROM sandboxes WHERE id = ?",
                        {preview.label, port, is_public, member.id()}) == 0) {
    fail(ErrorCode::kSandboxStopped, "sandbox {} has stopped: create another", member.id());
  }
  lock.unlock();
  if (old != previews.end()) {
    database_.checkpoint();
  } else {
    database_.sync();
  }
  return preview;
}

std::vector<Preview> Previews::list(const Member& member) const {
  std::vector<Preview> previews;
  database_.query(
      "SELECT label, port, public, intact FROM checked_previews WHERE sandbox = ? ORDER BY port",
      {member.id()}, [&](Row& row) { previews.push_back(read_preview(row)); });
  return previews;
}

void Previews::revoke(const Member& member, uint16_t port) {
  std::unique_lock lock(mutex_);
  const std::vector<Preview> previews = list(member);
  const auto found = std::ranges::find(previews, port, &Preview::port);
  if (found == previews.end()) {
    fail(ErrorCode::kNotFound, "sandbox {} has no preview of port {}", member.id(), port);
  }
  erase(member, *found);
  lock.unlock();
  database_.checkpoint();
}

void Previews::erase(const Member& member, const Preview& preview) {
  revoked_.add_preview(preview.label, member.id());
  database_.execute("DELETE FROM previews WHERE label = ?", {preview.label});
  if (const auto revocation = revocations_[preview.label].lock()) {
    revocation->request_stop();
  }
  revocations_.erase(preview.label);
}

std::optional<Visit> Previews::visit(const std::string& label) {
  const std::scoped_lock lock(mutex_);
  Visit visit;
  std::string sandbox_id;
  database_.query(
      "SELECT label, port, public, sandbox, intact FROM checked_previews WHERE label = ?", {label},
      [&](Row& row) {
        visit.preview = read_preview(row);
        sandbox_id = row.text();
      });
  visit.member = roster_.find(Owner::administrator(), sandbox_id);
  if (!visit.member) {
    return std::nullopt;
  }
  std::erase_if(revocations_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<std::stop_source>& shared = revocations_[label];
  if (shared.use_count() >= kMaxVisits) {
    fail(ErrorCode::kLimitExceeded, "a preview serves at most {} requests at once", kMaxVisits);
  }
  std::shared_ptr<std::stop_source> revocation = shared.lock();
  if (!revocation) {
    revocation = std::make_shared<std::stop_source>();
    shared = revocation;
  }
  visit.revocation = std::move(revocation);
  return visit;
}

}  // namespace hutch
