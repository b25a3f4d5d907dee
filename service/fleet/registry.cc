#include "service/fleet/registry.h"

#include <utility>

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

constexpr const char* kEveryone = "*";

std::string tenant_term(const Tenant& tenant) {
  return "t" + tenant.name;
}

// What a sandbox of this tenant with these labels is listed under.
std::vector<std::string> terms_of(const std::optional<Tenant>& tenant, const Labels& labels) {
  std::vector<std::string> terms{kEveryone};
  if (tenant) {
    terms.push_back(tenant_term(*tenant));
  }
  for (const auto& [key, value] : labels) {
    terms.push_back(fmt::format("l{}={}", key, value));
  }
  return terms;
}

}  // namespace

void Registry::add(const SandboxRecord& record, const std::shared_ptr<ManagedSandbox>& managed) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = by_serial_[record.serial] = {managed};
  index(record, entry);
  begin_watch(record.serial, entry);
  by_id_[record.id] = managed;
  if (record.name) {
    by_name_[{record.tenant, *record.name}] = managed;
  }
}

void Registry::update_labels(const SandboxRecord& record) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_serial_.find(record.serial); found != by_serial_.end()) {
    unindex(record.serial, found->second);
    index(record, found->second);
  }
}

void Registry::remove(const SandboxRecord& record) {
  const std::scoped_lock lock(mutex_);
  auto removed = by_serial_.extract(record.serial);
  if (!removed) {
    return;
  }
  unindex(record.serial, removed.mapped());
  alarms_.erase({removed.mapped().alarm.value_or(ServiceTime()), record.serial});
  watched_.erase(record.serial);
  maybe_unpaused_.erase(record.serial);
  by_id_.erase(record.id);
  if (record.name) {
    by_name_.erase({record.tenant, *record.name});
  }
}

void Registry::index(const SandboxRecord& record, Entry& entry) {
  for (std::string& term : terms_of(record.tenant, record.labels)) {
    entry.terms.push_back(index_.try_emplace(std::move(term)).first);
    entry.terms.back()->second.insert(record.serial);
  }
}

void Registry::unindex(int64_t serial, Entry& entry) {
  for (const Index::iterator term : std::exchange(entry.terms, {})) {
    term->second.erase(serial);
    if (term->second.empty()) {
      index_.erase(term);
    }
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

Registry::Sandboxes Registry::namesakes(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  Sandboxes found;
  // From one tenant's names to the next tenant's. No name that is UTF-8 comes after "\xff".
  for (auto first = by_name_.begin(); first != by_name_.end();
       first = by_name_.upper_bound({first->first.first, "\xff\xff"})) {
    if (const auto named = by_name_.find({first->first.first, name}); named != by_name_.end()) {
      found.push_back(named->second);
    }
  }
  return found;
}

SandboxPage Registry::list(const Tenant& tenant, const ListQuery& query) const {
  if (query.limit < 1 || query.limit > kMaxPageSize) {
    fail(ErrorCode::kInvalidArgument, "a page holds from 1 to {} sandboxes, not {}", kMaxPageSize,
         query.limit);
  }
  SandboxPage page;
  const int64_t start = query.is_newest_first ? INT64_MAX : 0;
  int64_t serial = query.cursor ? parse_cursor(*query.cursor) : start;
  const std::vector<std::string> terms =
      terms_of(tenant.is_administrator() ? query.tenant : std::optional(tenant), query.labels);
  while (const auto managed = next_candidate(terms, query, serial)) {
    if (!tenant.sees(managed->tenant()) ||
        query.tenant.value_or(managed->tenant()) != managed->tenant() ||
        !managed->has_labels(query.labels)) {
      continue;
    }
    SandboxInfo info = managed->info();
    const SandboxState state = info.status.state;
    if (state == SandboxState::kStopped || state != query.state.value_or(state) ||
        (query.filter && !query.filter(info))) {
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

// Goes by the smallest set that has all the matches, and advances `serial` to that of its result.
std::shared_ptr<ManagedSandbox> Registry::next_candidate(const std::vector<std::string>& terms,
                                                         const ListQuery& query,
                                                         int64_t& serial) const {
  const bool is_unpaused = query.state.value_or(SandboxState::kPaused) != SandboxState::kPaused;
  const std::scoped_lock lock(mutex_);
  const Serials* fewest = is_unpaused ? &maybe_unpaused_ : nullptr;
  for (const std::string& term : terms) {
    const auto found = index_.find(term);
    if (found == index_.end()) {
      return nullptr;
    }
    if (fewest == nullptr || found->second.size() < fewest->size()) {
      fewest = &found->second;
    }
  }
  if (fewest == nullptr) {
    return nullptr;
  }
  const bool goes_back = query.is_newest_first;
  const auto bound = goes_back ? fewest->lower_bound(serial) : fewest->upper_bound(serial);
  if (bound == (goes_back ? fewest->begin() : fewest->end())) {
    return nullptr;
  }
  serial = goes_back ? *std::prev(bound) : *bound;
  return by_serial_.at(serial).managed;
}

Registry::Sandboxes Registry::all(const std::optional<Tenant>& tenant) const {
  const std::scoped_lock lock(mutex_);
  const auto found = index_.find(tenant ? tenant_term(*tenant) : kEveryone);
  return found == index_.end() ? Sandboxes() : sandboxes_of(found->second);
}

size_t Registry::count(const std::optional<Tenant>& tenant) const {
  const std::scoped_lock lock(mutex_);
  const auto found = index_.find(tenant ? tenant_term(*tenant) : kEveryone);
  return found == index_.end() ? 0 : found->second.size();
}

Registry::Sandboxes Registry::sandboxes_of(const Serials& serials) const {
  Sandboxes sandboxes;
  sandboxes.reserve(serials.size());
  for (const int64_t serial : serials) {
    sandboxes.push_back(by_serial_.at(serial).managed);
  }
  return sandboxes;
}

void Registry::watch(int64_t serial) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_serial_.find(serial); found != by_serial_.end()) {
    begin_watch(serial, found->second);
  }
}

void Registry::begin_watch(int64_t serial, Entry& entry) {
  if (const std::optional<ServiceTime> alarm = std::exchange(entry.alarm, std::nullopt)) {
    alarms_.erase({*alarm, serial});
  }
  watched_.insert(serial);
  maybe_unpaused_.insert(serial);
}

void Registry::rest(int64_t serial, SandboxState state, std::optional<ServiceTime> alarm) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_serial_.find(serial);
  if (found == by_serial_.end() || found->second.managed->has_changed()) {
    return;
  }
  watched_.erase(serial);
  if (state == SandboxState::kPaused) {
    maybe_unpaused_.erase(serial);
  }
  found->second.alarm = alarm;
  if (alarm) {
    alarms_.emplace(*alarm, serial);
  }
}

void Registry::ring_alarms(ServiceTime now) {
  const std::scoped_lock lock(mutex_);
  while (!alarms_.empty() && alarms_.begin()->first <= now) {
    const int64_t serial = alarms_.begin()->second;
    begin_watch(serial, by_serial_.at(serial));
  }
}

Registry::Census Registry::census() const {
  const std::scoped_lock lock(mutex_);
  return {.watched = sandboxes_of(watched_),
          .resting_paused = by_serial_.size() - maybe_unpaused_.size(),
          .resting_crashed = maybe_unpaused_.size() - watched_.size()};
}

}  // namespace hutch
