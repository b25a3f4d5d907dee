#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace hutch {

// The files that Hutch makes machines from.
struct Assets {
  Path monitor;
  Path agent;
  Path network_helper;
  Path kernel;
  Path blank_disk;
  // Holds NAME.erofs for each image.
  Path images;

  // hutch-vmm, hutch-agent and hutch-net in `folder`, and the rest in its assets/.
  static Assets in(const Path& folder);
  static Assets beside_executable() { return in(executable_directory()); }

  // Throws kImageNotFound, naming the images that there are.
  Path image(std::string_view name) const;
  std::vector<std::string> image_names() const;
};

}  // namespace hutch
