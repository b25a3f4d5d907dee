#pragma once

#include <filesystem>

namespace hutch {

// A path on the host. Paths in a guest are plain strings.
using Path = std::filesystem::path;

}  // namespace hutch
