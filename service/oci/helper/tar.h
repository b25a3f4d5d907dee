#pragma once

#include <cstdint>

#include "service/oci/helper/output.h"

// Between tar, which libarchive reads and writes, and the store's form of a layer. Both need the
// "C" locale, in which libarchive leaves a name's bytes alone. In a UTF-8 one it composes their
// accents.
namespace hutch::oci {

// Reads a tar that is plain, or compressed by gzip, zstd, xz or bzip2. Throws kLimitExceeded as
// soon as a header shows that the layer would take more than `allowance` bytes, with a block for
// each entry.
void tar_to_layer(int tar, uint64_t allowance, Output& layer);

// tar_to_layer() makes the same file of the result.
void layer_to_tar(int layer, Output& tar);

}  // namespace hutch::oci
