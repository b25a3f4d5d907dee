#pragma once

#include <string>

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

}  // namespace hutch::api
