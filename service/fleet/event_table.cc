#include "service/fleet/event_table.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "http/json.h"

namespace hutch {
namespace {

// Each index ends with the id, as all of SQLite's do.
constexpr std::array<std::string_view, 1> kEventMigrations{R"(
  CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    type TEXT NOT NULL,
    owner TEXT NOT NULL,
    actor TEXT,
    key TEXT,
    sandbox TEXT,
    name TEXT,
    details TEXT NOT NULL  -- JSON
  ) STRICT;
  CREATE INDEX events_by_owner ON events (owner);
  CREATE INDEX events_by_type ON events (owner, type);
  CREATE INDEX events_by_sandbox ON events (sandbox) WHERE sandbox NOTNULL;
  CREATE INDEX events_by_name ON events (name) WHERE name NOTNULL;
)"};

int64_t first_id_at(Time time) {
  return time.time_since_epoch() / std::chrono::microseconds(1);
}

int64_t read_last_id(Database& database) {
  int64_t id = 0;
  database.query("SELECT max(id) FROM events", {}, [&](Row& row) { id = row.integer(); });
  return id;
}

Event read_event(Row& row) {
  Event event{row.integer(),       row.time(),          row.text(),          {row.text()},
              row.optional_text(), row.optional_text(), row.optional_text(), row.optional_text()};
  const http::Json details = http::Json::parse(row.text());
  for (const auto& [name, value] : details.members()) {
    event.details[name] = value.text();
  }
  return event;
}

bool is_id_of_sandbox(Database& database, const EventQuery& query) {
  bool is_id = false;
  database.query("SELECT owner FROM events WHERE sandbox = ? LIMIT 1", {query.sandbox},
                 [&](Row& row) { is_id = !query.tenant || query.tenant->name == row.text(); });
  return is_id;
}

std::vector<Event> select_events(Database& database, const EventQuery& query) {
  std::string conditions = "true";
  SqlValues values;
  const auto require = [&](std::string_view condition, const SqlValue& value) {
    if (!std::holds_alternative<std::monostate>(value.value)) {
      conditions += fmt::format(" AND {}", condition);
      values.push_back(value);
    }
  };
  // The + keeps SQLite from taking the tenant's index where the sandbox's is the better one.
  const bool has_sandbox = query.sandbox || query.sandbox_id;
  require(has_sandbox ? "+owner = ?" : "owner = ?",
          query.tenant ? SqlValue(query.tenant->name) : SqlValue());
  require(query.sandbox && is_id_of_sandbox(database, query) ? "sandbox = ?" : "name = ?",
          query.sandbox);
  require("sandbox = ?", query.sandbox_id);
  require("key = ?", query.key);
  require("id >= ?", query.since ? SqlValue(first_id_at(*query.since)) : SqlValue());
  require("time >= ?", query.since);
  require("time < ?", query.until);
  require(query.is_newest_first ? "id < ?" : "id > ?", query.cursor);
  const std::string types = http::Json(query.types).dump();
  if (query.types.size() == 1) {
    require("type = ?", query.types.front());
  } else if (!query.types.empty()) {
    require("instr(?, '\"' || type || '\"')", types);
  }
  values.emplace_back(query.limit);

  std::vector<Event> events;
  database.query(fmt::format("SELECT * FROM events WHERE {} ORDER BY id {} LIMIT ?", conditions,
                             query.is_newest_first ? "DESC" : "ASC"),
                 values, [&](Row& row) { events.push_back(read_event(row)); });
  return events;
}

}  // namespace

EventTable::EventTable(const std::optional<Path>& path, uint32_t kept)
    : database_(path, kEventMigrations), kept_(kept), last_id_(read_last_id(database_)) {}

void EventTable::add(const std::vector<Event>& events) {
  database_.transaction([&] {
    for (const Event& event : events) {
      last_id_ = std::max(last_id_ + 1, first_id_at(event.time));
      database_.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        {last_id_, event.time, event.type, event.tenant.name, event.by, event.key,
                         event.sandbox_id, event.sandbox_name, http::Json(event.details).dump()});
      trim_if_due(event);
    }
  });
}

// A flood of one type, or by one tenant, thus pushes out no other.
void EventTable::trim_if_due(const Event& added) {
  if (additions_[{added.tenant.name, added.type}]++ % (kept_ / 100 + 1) == 0) {
    database_.execute(R"(
        DELETE FROM events WHERE owner = ?1 AND type = ?2 AND id <= (
            SELECT id FROM events WHERE owner = ?1 AND type = ?2 ORDER BY id DESC LIMIT 1 OFFSET ?3))",
                      {added.tenant.name, added.type, kept_});
  }
}

EventPage EventTable::find(const EventQuery& query) {
  EventPage page;
  database_.read_apart(query.tenant.value_or(Tenant::administrator()).name, [&](Database& reader) {
    page = {select_events(reader, query), read_last_id(reader)};
  });
  return page;
}

}  // namespace hutch
