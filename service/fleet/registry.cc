#include "service/fleet/registry.h"

#include "base/fail.h"
#include "base/text.h"
#include "sandbox/labels.h"
#include "service/fleet/managed_sandbox.h"

namespace hutch {
namespace {

// A cursor is the serial of a page's last sandbox, so it stays right while others come and go.
int64_t parse_cursor(const std::string& cursor) {
  const std::optional<int64_t> serial = parse_integer<int64_t>(cursor);
  if (!serial || *serial < 0) {
    fail(ErrorCode::kInvalidArgument, "{} is not a cursor: pass the one from the page before",
         quote_name(cursor));
  }
  return *serial;
}

}  // namespace

void Registry::add(const SandboxRecord& record, const std::shared_ptr<ManagedSandbox>& managed) {
  const std::scoped_lock lock(mutex_);
  by_serial_[record.serial] = managed;
  by_id_[record.id] = managed;
  if (record.name) {
    by_name_[{record.tenant, *record.name}] = managed;
  }
}

void Registry::remove(const SandboxRecord& record) {
  const std::scoped_lock lock(mutex_);
  by_serial_.erase(record.serial);
  if (by_id_.erase(record.id) > 0 && record.name) {
    by_name_.erase({record.tenant, *record.name});
  }
}

std::shared_ptr<ManagedSandbox> Registry::find(const Tenant& tenant,
                                               std::string_view name_or_id) const {
  const std::scoped_lock lock(mutex_);
  const auto with_id = by_id_.find(name_or_id);
  if (with_id != by_id_.end() && tenant.sees(with_id->second->tenant())) {
    return with_id->second;
  }
  const auto with_name = by_name_.find({tenant, std::string(name_or_id)});
  return with_name == by_name_.end() ? nullptr : with_name->second;
}

SandboxPage Registry::list(const Tenant& tenant, const ListQuery& query) const {
  if (query.limit < 1 || query.limit > kMaxPageSize) {
    fail(ErrorCode::kInvalidArgument, "a page holds from 1 to {} sandboxes, not {}", kMaxPageSize,
         query.limit);
  }
  SandboxPage page;
  int64_t serial = query.cursor ? parse_cursor(*query.cursor) : 0;
  while (const std::shared_ptr<ManagedSandbox> managed = next_after(serial)) {
    if (!tenant.sees(managed->tenant()) || !managed->has_labels(query.labels)) {
      continue;
    }
    SandboxInfo info = managed->info();
    const SandboxState state = info.status.state;
    if (state == SandboxState::kStopped || state != query.state.value_or(state)) {
      continue;
    }
    if (page.sandboxes.size() == query.limit) {
      page.next_cursor = std::to_string(page.sandboxes.back().record.serial);
      break;
    }
    page.sandboxes.push_back(std::move(info));
  }
  return page;
}

std::vector<std::shared_ptr<ManagedSandbox>> Registry::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<ManagedSandbox>> all;
  all.reserve(by_serial_.size());
  for (const auto& [serial, managed] : by_serial_) {
    all.push_back(managed);
  }
  return all;
}

// Advances `serial` to that of the sandbox that it returns.
std::shared_ptr<ManagedSandbox> Registry::next_after(int64_t& serial) const {
  const std::scoped_lock lock(mutex_);
  const auto next = by_serial_.upper_bound(serial);
  if (next == by_serial_.end()) {
    return nullptr;
  }
  serial = next->first;
  return next->second;
}

}  // namespace hutch
