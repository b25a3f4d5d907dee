#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "hutch/home.h"
#include "sandbox/store/image_catalog.h"

// The images that a Home's sandboxes can have. A name is looked for among Hutch's own images, then
// in the scope's catalog, then among the public images of the catalog, and last among the EROFS
// files in images/. A scope is as in ImageRecord.
namespace hutch {

inline constexpr uint64_t kMaxImageSize = uint64_t{64} << 30;

inline Path imported_images_folder(const Path& home) {
  return home / "images";
}

// Nothing if the name is that of a file, or of no image.
std::optional<ImageRecord> find_image_record(const Home& home, std::string_view scope,
                                             std::string_view name,
                                             RecordDetail detail = RecordDetail::kWhole);
bool has_image(const Home& home, std::string_view scope, std::string_view name);
// In order, and without those that another image hides.
std::vector<std::string> image_names(const Home& home, std::string_view scope);

// What Templates takes: the shape, with its image's files if the catalog has them. Hold the store.
Manifest request_for(const Home& home, std::string_view scope, const Shape& shape);

// Returns the normal name. Throws kConflict for that of one of Hutch's own images.
std::string checked_new_image_name(const Home& home, std::string_view name);

// These two replace any image of the name. Sandboxes that were made from that one keep using it.
void add_image_record(const Home& home, ImageRecord record);
// `fill` writes an EROFS image to the given file.
void add_image_file(const Home& home, std::string_view name,
                    const std::function<void(int file)>& fill);

void remove_image(const Home& home, std::string_view scope, std::string_view name);

}  // namespace hutch
