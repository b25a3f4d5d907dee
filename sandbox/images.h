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

// Returns the name in lower case. Throws kInvalidArgument if an image cannot have it.
std::string checked_image_name(std::string_view name);

// Adds or replaces an EROFS image, which `fill` writes to the given file. Sandboxes that were made
// from a replaced image keep using it.
void add_image(const Home& home, std::string_view name, const std::function<void(int file)>& fill);
void remove_image(const Home& home, std::string_view name);

}  // namespace hutch
