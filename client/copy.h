#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "client/file_access.h"

// Copies of a file or of a whole folder, as `cp -R` makes them. If the destination is a folder, or
// ends in a slash, the copy goes into it under the source's name. A source that ends in "/." stands
// for the folder's contents. Links inside a folder are copied as links. Permissions and times are
// kept.

namespace hutch::client {

struct CopyOptions {
  folders::Selection selection = {};
  // Keep each file at the destination that is no older than its source.
  bool updates = false;
  // Is called for each socket, pipe or device, which the copy leaves out.
  std::function<void(std::string_view path)> on_skipped = [](std::string_view) {};
  // Is called for each piece, with what has been read so far.
  std::function<void(const folders::Report& so_far)> on_progress = [](const folders::Report&) {};
};

folders::Report copy_in(const FileAccess& guest, const Path& source, const std::string& destination,
                        const CopyOptions& options);

// The guest is not trusted: no name or link from it can direct a write outside the destination, and
// no file gets a set-id bit.
folders::Report copy_out(const FileAccess& guest, const std::string& source,
                         const Path& destination, const CopyOptions& options);

}  // namespace hutch::client
