#include "hutch/assets.h"

#include <dlfcn.h>

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"

namespace hutch {
namespace {

std::vector<Path> images_in(std::initializer_list<Path> folders) {
  std::vector<Path> images;
  for (const Path& folder : folders) {
    std::error_code missing;
    for (const Path& file : std::filesystem::directory_iterator(folder, missing)) {
      if (file.extension() == ".erofs") {
        images.push_back(file);
      }
    }
  }
  return images;
}

}  // namespace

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

Assets Assets::installed() {
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(&images_in), &self);
  const Path file = self.dli_fname != nullptr ? self.dli_fname : "";
  if (file.filename().native().starts_with("libhutch.so")) {
    return in(std::filesystem::canonical(file).parent_path() / "hutch");
  }
  return in(executable_directory());
}

Path Assets::image(std::string_view name) const {
  // The name is compared and never joined to a path, so that it cannot lead out of the folder.
  for (const Path& candidate : images_in({images, imported_images})) {
    if (to_lower(candidate.stem().native()) == to_lower(trim(name))) {
      return candidate;
    }
  }
  fail(ErrorCode::kImageNotFound,
       "there is no image named {}. There are: {}. `hutch image import` adds one", quote(name),
       join(image_names(), ", "));
}

std::vector<std::string> Assets::image_names() const {
  std::vector<std::string> names;
  for (const Path& image : images_in({images, imported_images})) {
    names.push_back(image.stem());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace hutch
