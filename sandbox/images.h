#pragma once

#include <functional>
#include <string>

#include "base/file.h"
#include "hutch/home.h"

// The images that users have added to a Home.
namespace hutch {

inline constexpr uint64_t kMaxImageSize = uint64_t{64} << 30;

inline Path imported_images_folder(const Path& home) {
  return home / "images";
}

// In lower case. Throws kInvalidArgument unless it is fit to be an image's.
std::string checked_image_name(std::string_view name);

// Adds an EROFS image, or replaces one. `fill` writes it to a file. Sandboxes that were made from
// the old one keep it.
void add_image(const Home& home, std::string_view name, const std::function<void(int file)>& fill);
void remove_image(const Home& home, std::string_view name);

}  // namespace hutch
