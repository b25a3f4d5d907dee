#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "hutch/file_types.h"

// What the HTTP API and the C API call each FileType.
namespace hutch {

// In the order of FileType.
inline constexpr std::array kFileTypeNames{"file", "directory", "symlink", "other"};

inline const char* file_type_name(FileType type) {
  return kFileTypeNames.at(static_cast<size_t>(type));
}

inline FileType file_type_named(std::string_view name) {
  const auto index = std::ranges::find(kFileTypeNames, name) - kFileTypeNames.begin();
  return std::min(static_cast<FileType>(index), FileType::kOther);
}

}  // namespace hutch
