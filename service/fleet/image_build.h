#pragma once

#include <functional>
#include <optional>
#include <string>

#include "service/fleet/builder.h"

namespace hutch {

using FindBase = std::function<ImageRecord(const std::string& reference)>;

// Has buildah build the Dockerfile, and converts the result. buildah pulls nothing: whenever it
// lacks an image, it is given that from `find_base` and is run again. So no registry's password
// enters the sandbox, and the result shares the layers of its base.
ImageRecord build_image(const Builder& builder, const BuildRequest& request,
                        const FindBase& find_base, oci::ImageMaker& maker,
                        const oci::Progress& progress);

// The image that buildah's last line says it lacks, if that is what it says.
std::optional<std::string> missing_image_in(std::string_view last_line);

}  // namespace hutch
