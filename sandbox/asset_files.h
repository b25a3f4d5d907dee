#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "hutch/fd.h"
#include "hutch/path.h"

// The files that Assets names. Each is an ordinary file, or a member of the bundle that this
// program runs from.
namespace hutch {

bool asset_exists(const Path& asset);

// Empty if the folder is missing.
std::vector<Path> list_assets(const Path& folder);

// Changes when the asset does, and is quick to get.
std::string version_of_asset(const Path& asset);

// As read_in_chunks().
void read_asset(const Path& asset, const std::function<void(Bytes)>& consume);

// A bundle's member is copied into memory.
Fd open_asset(const Path& asset);

}  // namespace hutch
