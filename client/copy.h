#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "client/file_access.h"

// Copies of a file or of a whole folder, as `cp -R` makes them. If the destination is a folder, or
// ends in a slash, the copy goes into it under the source's name. A source that ends in "/." stands
// for the folder's contents. Links inside a folder are copied as links, and permissions are kept.

namespace hutch::client {

// Is called for each socket, pipe or device, which the copy leaves out.
using OnSkipped = std::function<void(std::string_view path)>;

void copy_in(const FileAccess& guest, const Path& source, const std::string& destination,
             const OnSkipped& on_skipped);

// The guest is not trusted: no name or link from it can direct a write outside the destination, and
// no file gets a set-id bit.
void copy_out(const FileAccess& guest, const std::string& source, const Path& destination,
              const OnSkipped& on_skipped);

// The name that a copy of `source` takes in a folder. Empty if its contents are meant.
inline std::string name_of_copy(const Path& source) {
  const Path name = source.has_filename() ? source.filename() : source.parent_path().filename();
  return name == "." || name == ".." ? "" : name.native();
}

}  // namespace hutch::client
