#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace hutch::oci {

// What Hutch uses of an image's manifest and configuration.
struct ImageLayout {
  // Absolute paths of the layers' tar files, the lowest layer first.
  std::vector<Path> layers;
  // KEY=VALUE entries.
  std::vector<std::string> environment;
  std::string working_folder;
};

// Reads the OCI or `docker save` archive that is unpacked in the working folder. Of several
// platforms it takes linux/amd64.
ImageLayout read_image_layout();

}  // namespace hutch::oci
