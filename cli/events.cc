#include <algorithm>
#include <thread>

#include "base/format.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/duration.h"
#include "cli/output.h"
#include "client/event_stream.h"

namespace hutch::cli {

namespace {

constexpr uint32_t kUsualEventCount = 100;
constexpr size_t kEventsPerPage = 1000;

void print_event(const Json& event, bool as_json) {
  if (as_json) {
    print(event.dump() + "\n");
    return;
  }
  const Json& sandbox = event["name"].is_null() ? event["sandbox"] : event["name"];
  const std::string key = event["key"].is_null() ? "" : "/" + event["key"].text();
  std::string text = fmt::format("{}  {:<7}  {}  by={}", local_time(event["time"], "%F %T"),
                                 printable(event["type"].text()), printable(text_or_dash(sandbox)),
                                 printable(text_or_dash(event["by"]) + key));
  if (event["by"].dump() != event["owner"].dump()) {
    text += " owner=" + printable(event["owner"].text());
  }
  for (const auto& [name, value] : event["details"].members()) {
    text += fmt::format(" {}={}", printable(name), quote(value.text()));
  }
  print(text + "\n");
}

// Takes a time that is so long ago, too.
CommandLine::Setter time_parameter(http::Query& query, std::string name) {
  return [&query, name = std::move(name)](const std::string& value) {
    const auto ago = parse_duration(value);
    const auto now = std::chrono::system_clock::now();
    query.emplace_back(
        name, ago ? format_time(now - std::chrono::ceil<std::chrono::milliseconds>(*ago)) : value);
  };
}

// Calls `visit` with up to `count` events, in the order that the query has.
void read_events(client::Client& service, const http::Query& query, size_t count,
                 const std::function<void(const Json&)>& visit) {
  for (Json cursor; count > 0;) {
    http::Query paged = query;
    paged.emplace_back("limit", std::to_string(std::min(count, kEventsPerPage)));
    if (!cursor.is_null()) {
      paged.emplace_back("cursor", cursor.text());
    }
    const Json page = service.request("GET", {{"v1", "events"}, paged});
    std::ranges::for_each(page["events"].items(), visit);
    cursor = page["nextCursor"];
    count = cursor.is_null() ? 0 : count - page["events"].items().size();
  }
}

// It outlasts a restart of the service, and goes on from the last event that it printed.
[[noreturn]] void follow(client::Client& service, const http::Query& filter, std::string cursor,
                         bool as_json) {
  for (bool has_warned = false;; std::this_thread::sleep_for(std::chrono::seconds(1))) {
    try {
      http::Query query = filter;
      query.emplace_back("cursor", cursor);
      client::EventStream stream(service.open("GET", {{"v1", "events", "stream"}, query}),
                                 "the events");
      for (has_warned = false;;) {
        if (const Json line = stream.next(); line["type"].text() == "event") {
          print_event(line["event"], as_json);
          cursor = line["event"]["id"].text();
        }
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDisconnected && error.code() != ErrorCode::kUnavailable) {
        throw;
      }
      if (!std::exchange(has_warned, true)) {
        warn(fmt::format("{}; trying again", error.what()));
      }
    }
  }
}

}  // namespace

int events(CommandLine& line) {
  http::Query filter;
  http::Query until;
  std::optional<std::string> name;
  uint32_t count = 0;
  bool follows = false;
  bool as_json = false;
  const auto add_types = [&](const std::string& types) {
    for (const std::string_view type : split(types, ',')) {
      filter.emplace_back("type", type);
    }
  };
  line.optional_argument("NAME", name, "Only this sandbox's, even if it has stopped");
  line.option("--type", "TYPE", add_types,
              "created, changed, deleted, ran, wrote, paused, woke, crashed, stopped, denied or "
              "refused; may be repeated");
  line.option("--owner", "OWNER", query_parameter(filter, "owner"), "Only this tenant's");
  line.option("--key", "ID", query_parameter(filter, "key"), "Only what this API key did");
  line.option("--since", "TIME", time_parameter(filter, "since"),
              "Such as 2026-01-31, an RFC 3339 time, or 2h for two hours ago");
  line.option("--until", "TIME", time_parameter(until, "until"), "Likewise");
  line.option("-n,--last", "N", integer_setter(count, 1, UINT32_MAX),
              "Only the last N (100, or all with --since)");
  line.flag("-f,--follow", follows, "Go on printing events as they happen");
  line.flag("--json", as_json, "Print a line of JSON for each");
  line.parse();
  if (follows && !until.empty()) {
    line.refuse("--follow and --until cannot both be given");
  }
  if (name) {
    filter.emplace_back("sandbox", *name);
  }

  client::Client service = connect();
  std::string cursor = "0";
  const auto show = [&](const Json& event) {
    print_event(event, as_json);
    cursor = event["id"].text();
  };
  http::Query query = filter;
  query.insert(query.end(), until.begin(), until.end());
  if (count == 0 && std::ranges::count(filter, "since", &http::Query::value_type::first) > 0) {
    read_events(service, query, SIZE_MAX, show);
  } else {
    query.emplace_back("order", "newest");
    Json::Array last;
    read_events(service, query, count == 0 ? kUsualEventCount : count,
                [&](const Json& event) { last.push_back(event); });
    std::for_each(last.rbegin(), last.rend(), show);
  }
  if (follows) {
    follow(service, filter, cursor, as_json);
  }
  return 0;
}

}  // namespace hutch::cli
