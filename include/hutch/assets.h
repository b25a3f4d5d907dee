#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hutch/path.h"

namespace hutch {

// The programs, kernel and images that Hutch makes machines from.
struct Assets {
  Path monitor;
  Path agent;
  Path network_helper;
  Path kernel;
  Path blank_disk;
  // The folder of the images that come with Hutch, each as NAME.erofs.
  Path images;
  // The folder of the images that users have added as EROFS files. By default, images/ in the Home.
  Path imported_images;

  // Takes hutch-vmm, hutch-agent and hutch-net from `folder`, and the rest from `folder`/assets.
  static Assets in(const Path& folder);
  // The assets that were installed with this code: in hutch/ beside libhutch, or else in or
  // beside the executable.
  static Assets installed();

  // The file of the image with this name, from those two folders. Throws kImageNotFound, and lists
  // the images that exist. In a bundle, its own image is the default one.
  Path image(std::string_view name) const;
  std::vector<std::string> image_names() const;
};

}  // namespace hutch
