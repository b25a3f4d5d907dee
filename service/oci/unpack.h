#pragma once

#include <cstdint>
#include <string>

#include "base/file.h"

// Unpacks strangers' archives with libarchive. An entry that has ".." in its path, or that would be
// written through a link, is refused by name. An absolute path counts from the target folder.
namespace hutch::oci {

// Unpacks tar files into `folder`, which becomes the process's working folder. It adds up the sizes
// of all that it unpacks, and refuses more than an image may hold.
class Unpacker {
 public:
  void unpack(const Path& archive, const Path& folder);
  // The same for a layer of an OCI image, whose whiteouts delete what earlier ones made.
  void apply_layer(const Path& archive, const Path& folder);

 private:
  void extract(const Path& archive, bool has_whiteouts);

  uint64_t size_ = 0;
};

// Whether the tar file is an OCI or a Docker archive, as opposed to a root file system.
bool holds_image(const Path& archive);

// Whether `path`, from the working folder, stays below it and goes through no link before its end.
bool is_inside_without_links(const Path& path);

}  // namespace hutch::oci
