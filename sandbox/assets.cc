#include "hutch/assets.h"

#include <dlfcn.h>

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "bundle/reader.h"
#include "hutch/shape.h"
#include "sandbox/asset_files.h"

namespace hutch {
namespace {

std::vector<Path> images_in(std::initializer_list<Path> folders) {
  std::vector<Path> images;
  for (const Path& folder : folders) {
    std::ranges::copy_if(list_assets(folder), std::back_inserter(images),
                         [](const Path& file) { return file.extension() == ".erofs"; });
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
  if (!file.filename().native().starts_with("libhutch.so")) {
    return in(bundle::Reader::own() != nullptr ? bundle::kOwnFile : executable_directory());
  }
  std::error_code failure;
  const Path library = std::filesystem::canonical(file, failure);
  if (failure) {
    fail_errno(failure.value(), "find " + file.native());
  }
  return in(library.parent_path() / "hutch");
}

Path Assets::image(std::string_view name) const {
  // The name is compared and never joined to a path, so that it cannot lead out of the folder.
  for (const Path& candidate : images_in({images, imported_images})) {
    if (to_lower(candidate.stem().native()) == to_lower(trim(name))) {
      return candidate;
    }
  }
  if (bundle::is_inside(images) && to_lower(trim(name)) == Shape().image) {
    return images_in({images}).at(0);
  }
  fail(
      ErrorCode::kImageNotFound,
      "there is no image named {}. `hutch image list` shows the others beside {}, and `hutch image "
      "pull` adds one",
      quote(name), join(image_names(), ", "));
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
