#include "sandbox/assets.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace hutch {

Assets Assets::in(const Path& folder) {
  return {
      .monitor = folder / "hutch-vmm",
      .agent = folder / "hutch-agent",
      .network_helper = folder / "hutch-net",
      .kernel = folder / "assets/vmlinux",
      .blank_disk = folder / "assets/blank-disk.ext4",
      .images = folder / "assets/images",
  };
}

Path Assets::image(std::string_view name) const {
  // The name is only compared, so that it cannot lead out of the folder.
  const std::vector<std::string> names = image_names();
  for (const std::string& candidate : names) {
    if (to_lower(candidate) == to_lower(trim(name))) {
      return images / (candidate + ".erofs");
    }
  }
  fail(ErrorCode::kImageNotFound, "there is no image named {}; the images in {} are: {}",
       quote(name), images.native(), fmt::join(names, ", "));
}

std::vector<std::string> Assets::image_names() const {
  std::vector<std::string> names;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(images, missing)) {
    if (entry.path().extension() == ".erofs") {
      names.push_back(entry.path().stem());
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace hutch
