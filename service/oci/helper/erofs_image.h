#pragma once

#include <span>
#include <string_view>

#include "service/oci/helper/output.h"

namespace hutch::oci {

struct LayerInput {
  int file = -1;
  // A shared layer's file follows the image's in the device, and the image points into it. The
  // contents of any other are copied into the image.
  bool is_shared = false;
};

// Applies the layers, the lowest first, and writes the result as an EROFS file system. `config` is
// an encoded ImageConfig, or empty.
void write_image(std::span<const LayerInput> layers, std::string_view config, Output& image);

}  // namespace hutch::oci
