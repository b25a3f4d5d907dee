#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::oci {

// Without the empty parts and ".".
inline std::vector<std::string_view> parts_of(std::string_view path) {
  std::vector<std::string_view> parts;
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(part.size() + 1, path.size()));
    if (!part.empty() && part != ".") {
      parts.push_back(part);
    }
  }
  return parts;
}

[[noreturn]] inline void refuse_path(std::string_view path, std::string_view problem) {
  constexpr size_t kShownSize = 200;
  fail(ErrorCode::kInvalidArgument, "the entry {}{} {}", quote(path.substr(0, kShownSize)),
       path.size() > kShownSize ? "..." : "", problem);
}

}  // namespace hutch::oci
