#pragma once

#include <vector>

#include "base/file.h"
#include "hutch/file_types.h"

// The extended attributes of the namespace "user.": see xattr(7).

namespace hutch::agent {

// None if they cannot be read. Those past 64 KiB in all are left out.
std::vector<FileAttribute> read_attributes(const Path& path, bool follows_link);

// Leaves the file with these attributes and no others. `path` is for messages.
void replace_attributes(int file, const std::vector<FileAttribute>& attributes, const Path& path);

}  // namespace hutch::agent
