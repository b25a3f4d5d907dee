#include "service/fleet/events.h"

#include <map>
#include <utility>

#include "base/size.h"
#include "hutch/error.h"
#include "service/fleet/caller.h"
#include "service/fleet/event_table.h"

namespace hutch {
namespace {

// These two bound the memory that a slow or full disk costs.
constexpr size_t kMaxPendingBytes = 64 * kMiB;
constexpr size_t kMaxUnstored = 10'000;

// So that the operator can look into it.
void move_damaged_aside(const Path& path) {
  for (const char* const ending : {"", "-wal"}) {
    std::error_code missing;
    std::filesystem::rename(path.native() + ending, path.native() + ".damaged" + ending, missing);
  }
}

}  // namespace

Events::Events(Options options)
    : options_(std::move(options)), writer_(std::bind_front(&Events::store_in_background, this)) {}

Events::~Events() {
  writer_ = {};
  store_pending();
}

void Events::record(EventType type, Event event, std::vector<HiddenValue> variables) {
  event.type = kEventTypeNames.at(static_cast<size_t>(type));
  event.time = options_.clock->date();
  // Any call may be the first to learn what a guest has done.
  const bool is_by_guest = type == EventType::kDenied || type == EventType::kCrashed;
  if (const KeyInfo* const caller = is_by_guest ? nullptr : Caller::current()) {
    event.by = caller->tenant.name;
    event.key = caller->id.empty() ? std::nullopt : std::optional(caller->id);
  }
  size_t bytes = sizeof(Pending);
  for (auto& [name, text] : event.details) {
    text = text.substr(0, kMaxTextToRedact);
    bytes += text.size();
  }
  for (const HiddenValue& variable : variables) {
    bytes += sizeof variable + variable.value.size();
  }
  const std::scoped_lock lock(mutex_);
  size_t& of_tenant = pending_bytes_of_[event.tenant];
  // As in a FairShare, a tenant leaves room for the others.
  if (4 * of_tenant >=
      3 * (kMaxPendingBytes - std::min(kMaxPendingBytes, pending_bytes_ - of_tenant))) {
    ++dropped_;
    return;
  }
  of_tenant += bytes;
  pending_bytes_ += bytes;
  pending_.push_back({std::move(event), std::move(variables)});
  ++count_;
  recorded_.notify_all();
}

EventPage Events::find(const EventQuery& query) {
  store_pending();
  return table().find(query);
}

uint64_t Events::count() const {
  const std::scoped_lock lock(mutex_);
  return count_;
}

void Events::wait_for_more(uint64_t seen, std::chrono::seconds timeout,
                           const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  recorded_.wait_for(lock, stop, timeout, [&] { return count_ > seen; });
}

void Events::sync() {
  if (count() == 0) {
    return;
  }
  Database& stored = database();
  if (stored.has_long_log()) {
    stored.checkpoint();
  } else {
    stored.sync();
  }
}

Database& Events::database() {
  store_pending();
  return table().database();
}

void Events::store_in_background(const std::stop_token& stop) {
  while (true) {
    {
      std::unique_lock lock(mutex_);
      if (!recorded_.wait(lock, stop, [this] { return !pending_.empty(); })) {
        return;
      }
    }
    store_pending();
  }
}

void Events::store_pending() {
  const std::scoped_lock store_lock(store_mutex_);
  std::unique_lock lock(mutex_);
  std::vector<Pending> batch = std::exchange(pending_, {});
  uint64_t dropped = std::exchange(dropped_, 0);
  pending_bytes_ = 0;
  pending_bytes_of_.clear();
  lock.unlock();

  std::ranges::move(redacted(std::move(batch)), std::back_inserter(unstored_));
  try {
    if (!unstored_.empty()) {
      table().add(unstored_);
      unstored_.clear();
      has_failed_ = false;
    }
  } catch (const Error& error) {
    if (!std::exchange(has_failed_, true)) {
      options_.log(LogLevel::kError, "events_not_stored", {{"reason", error.what()}});
    }
    dropped += unstored_.size() - std::min(unstored_.size(), kMaxUnstored);
    unstored_.resize(std::min(unstored_.size(), kMaxUnstored));
  }
  if (dropped > 0) {
    options_.log(LogLevel::kError, "events_dropped", {{"count", std::to_string(dropped)}});
  }
}

std::vector<Event> Events::redacted(std::vector<Pending> batch) const {
  std::map<Tenant, std::vector<HiddenValue>> secrets;
  std::vector<Event> events;
  for (auto& [event, hidden] : batch) {
    try {
      if (!secrets.contains(event.tenant) && !event.details.empty()) {
        secrets.emplace(event.tenant, options_.secrets_of(event.tenant));
      }
      if (const auto found = secrets.find(event.tenant); found != secrets.end()) {
        hidden.insert(hidden.end(), found->second.begin(), found->second.end());
      }
      for (auto& [name, text] : event.details) {
        const bool is_code = name == "command" || name == "code";
        text = redact(text, hidden, is_code ? TextKind::kCode : TextKind::kPlain);
      }
    } catch (const Error&) {
      event.details = {{"withheld", "the tenant's secrets could not be read, to leave them out"}};
    }
    events.push_back(std::move(event));
  }
  return events;
}

EventTable& Events::table() {
  const std::scoped_lock lock(store_mutex_);
  const auto open = [&] {
    if (options_.path) {
      // SQLite would make the file readable by all.
      open_file(*options_.path, O_RDWR | O_CREAT, 0600);
    }
    table_ = std::make_unique<EventTable>(options_.path, options_.kept);
  };
  try {
    if (!table_) {
      open();
    }
  } catch (const DamagedDatabase&) {
    move_damaged_aside(options_.path.value_or(""));
    options_.log(LogLevel::kError, "events_damaged",
                 {{"moved_to", options_.path.value_or("").native() + ".damaged"}});
    open();
  }
  return *table_;
}

}  // namespace hutch
