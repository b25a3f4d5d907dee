#include "api/router.h"

#include "base/text.h"

namespace hutch::api {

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

}  // namespace hutch::api
