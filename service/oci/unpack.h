#pragma once

#include <cstdint>
#include <string>

#include "base/file.h"

// Archives from strangers, unpacked by libarchive. No entry is written through a link or has ".."
// in its path, and an absolute path counts from the folder. Any other is refused, by name.
namespace hutch::host {

// Unpacks into `folder`, which becomes the working folder. It counts all that it has written, and
// refuses more than an image may hold.
class Unpacker {
 public:
  void unpack(const Path& archive, const Path& folder);
  // The same for a layer of an OCI image, whose whiteouts delete what earlier ones made.
  void apply_layer(const Path& archive, const Path& folder);

 private:
  void extract(const Path& archive, bool has_whiteouts);

  uint64_t size_ = 0;
};

// Whether it is an OCI or a Docker archive, as opposed to a root file system.
bool holds_image(const Path& archive);

// Whether `path`, from the working folder, stays below it and goes through no link before its end.
bool is_plainly_inside(const Path& path);

}  // namespace hutch::host
