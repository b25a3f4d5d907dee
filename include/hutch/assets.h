#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hutch/path.h"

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
  // The same for those of `hutch image import`. By default, images/ in the Home.
  Path imported_images;

  // hutch-vmm, hutch-agent and hutch-net in `folder`, and the rest in its assets/.
  static Assets in(const Path& folder);
  // Those that came with this code: in hutch/ beside libhutch, or else beside the executable.
  static Assets installed();

  // Throws kImageNotFound, naming the images that there are.
  Path image(std::string_view name) const;
  std::vector<std::string> image_names() const;
};

}  // namespace hutch
