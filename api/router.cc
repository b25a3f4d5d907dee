#include "api/router.h"

#include <optional>

#include "base/text.h"

namespace hutch::api {

namespace {

std::optional<std::map<std::string_view, std::string>> match_path(
    std::string_view pattern, std::span<const std::string> segments) {
  const std::vector<std::string_view> parts = split(pattern, '/');
  if (parts.size() != segments.size()) {
    return std::nullopt;
  }
  std::map<std::string_view, std::string> parameters;
  for (size_t index = 0; index < parts.size(); ++index) {
    const std::string_view part = parts[index];
    if (part.starts_with('{') && !segments[index].empty()) {
      parameters.emplace(part.substr(1, part.size() - 2), segments[index]);
    } else if (part != segments[index]) {
      return std::nullopt;
    }
  }
  return parameters;
}

}  // namespace

RouteMatch match_route(const Routes& routes, std::string_view method,
                       std::span<const std::string> segments) {
  RouteMatch match;
  for (const Route& route : routes) {
    auto parameters = match_path(route.pattern, segments);
    if (parameters && route.method == method) {
      return {.route = &route, .parameters = std::move(*parameters)};
    }
    if (parameters) {
      match.methods.push_back(route.method);
    }
  }
  return match;
}

}  // namespace hutch::api
