#include <algorithm>

#include "api/call.h"
#include "api/rest/event_stream.h"
#include "api/routes.h"
#include "base/cancel.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "service/fleet/events.h"
#include "service/fleet/keys.h"

namespace hutch::api {

namespace {

// A busy service has an event every moment, which its followers need not each look up alone.
constexpr std::chrono::milliseconds kBatchingDelay(50);

Json event_json(const Event& event) {
  return Json::Object{{"id", std::to_string(event.id)},
                      {"time", format_time(event.time)},
                      {"type", event.type},
                      {"owner", event.tenant.name},
                      {"by", event.by},
                      {"key", event.key},
                      {"sandbox", event.sandbox_id},
                      {"name", event.sandbox_name},
                      {"details", event.details}};
}

EventQuery read_event_query(const Call& call, const Input& input) {
  EventQuery query{.tenant = call.owner_in(input),
                   .sandbox = input.text("sandbox"),
                   .sandbox_id = call.key().limits.sandbox,
                   .key = input.text("key"),
                   .since = input.time("since")};
  for (const std::string& type : input.texts("type")) {
    query.types.push_back(to_lower(type));
    if (std::ranges::count(kEventTypeNames, query.types.back()) == 0) {
      input.refuse("type", "must be one of " + join(kEventTypeNames, ", "));
    }
  }
  if (const std::optional<std::string> cursor = input.text("cursor")) {
    query.cursor = parse_integer<int64_t>(*cursor);
    if (!query.cursor) {
      input.refuse("cursor", "must be the id of an event");
    }
  }
  return query;
}

void list_events(Call& call) {
  const Input input =
      call.query({"owner", "sandbox", "type", "key", "since", "until", "limit", "cursor", "order"});
  EventQuery query = read_event_query(call, input);
  query.until = input.time("until");
  query.is_newest_first = input.choice("order", {"oldest", "newest"}) == "newest";
  const size_t limit = input.integer("limit", 1, kMaxPageSize).value_or(query.limit);
  query.limit = limit + 1;

  std::vector<Event> found = call.fleet().events().find(query).events;
  Json next_cursor;
  if (found.size() > limit) {
    found.pop_back();
    next_cursor = std::to_string(found.back().id);
  }
  Json::Array events;
  std::ranges::transform(found, std::back_inserter(events), event_json);
  call.reply(Json::Object{{"events", std::move(events)}, {"nextCursor", next_cursor}});
}

void follow_events(Call& call) {
  EventQuery query =
      read_event_query(call, call.query({"owner", "sandbox", "type", "key", "since", "cursor"}));
  Events& events = call.fleet().events();
  if (!query.cursor) {
    query.cursor = query.since ? 0 : events.find({.limit = 0}).last_id;
  }
  stream_events(call, [&] {
    call.exchange().write(event_line("start", "cursor", std::to_string(query.cursor.value_or(0))));
    for (;;) {
      throw_if_cancelled(call.stop_token());
      const uint64_t seen = events.count();
      const EventPage page = events.find(query);
      call.fleet().keys().require_valid(call.key().id);
      for (const Event& event : page.events) {
        call.exchange().write(event_line("event", "event", event_json(event)));
      }
      if (page.events.size() == query.limit) {
        query.cursor = page.events.back().id;
        continue;
      }
      query.cursor = std::max(query.cursor.value_or(0), page.last_id);
      events.wait_for_more(seen, std::chrono::hours(1), call.stop_token());
      HostClock::real().sleep_for(kBatchingDelay, call.stop_token());
    }
  });
}

}  // namespace

Routes event_routes() {
  return {
      {"GET", "/v1/events", list_events, Access::kScoped},
      {"GET", "/v1/events/stream", follow_events, Access::kScoped},
  };
}

}  // namespace hutch::api
