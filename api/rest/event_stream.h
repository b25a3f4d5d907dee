#pragma once

#include <functional>
#include <string>

#include "api/call.h"
#include "api/problem.h"

// The lines of an answer that is a stream of events.
namespace hutch::api {

inline constexpr const char* kPingLine = "{\"type\":\"ping\"}\n";

inline std::string event_line(std::string_view type, std::string_view name, http::Json value) {
  return http::Json(http::Json::Object{{"type", type}, {std::string(name), std::move(value)}})
             .dump() +
         "\n";
}

inline std::string error_line(const Error& error) {
  return event_line("error", "error", problem_json(error, status_of(error.code())));
}

// Answers with the lines that `send` writes to the exchange. What it throws is the last event.
inline void stream_events(Call& call, const std::function<void()>& send) {
  http::Exchange& exchange = call.exchange();
  exchange.set_timeout(http::kForever);
  call.begin("application/x-ndjson");
  exchange.keep_alive(kPingLine);
  std::string last_line;
  try {
    send();
  } catch (const Error& failure) {
    last_line = error_line(call.service().to_client_error(failure));
  }
  exchange.finish(last_line);
}

}  // namespace hutch::api
