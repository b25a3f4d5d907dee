#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/image_config.h"
#include "base/size.h"
#include "http/json.h"

// The JSON of the OCI image specification, and of Docker's schema 2, which has the same shape. What
// is wrong in it throws kInvalidArgument, kLimitExceeded, or kUnsupported for another platform.
namespace hutch::oci {

inline constexpr size_t kMaxDocumentSize = 4 * kMiB;
inline constexpr size_t kMaxLayers = 256;

struct Descriptor {
  // Empty for a layer of an old `docker save`, which has only a `path`.
  std::string digest;
  uint64_t size = 0;
  std::string path = {};
};

// An image as its source describes it.
struct ImagePlan {
  // Of the manifest or index that it was found by.
  std::string digest;
  std::string config;
  std::vector<Descriptor> layers;
};

// Reads a manifest or an index if `is_manifest`, and else a configuration.
using ReadDocument = std::function<std::string(const Descriptor& document, bool is_manifest)>;

http::Json parse_document(std::string_view text);
std::string digest_of(std::string_view bytes);

// Follows a manifest or an index to its image for linux/amd64, checking each document's digest.
// Of several images it takes the first, or with `wants_only_one` refuses.
ImagePlan plan_image(const std::string& top, const ReadDocument& read, bool wants_only_one = false);

// Also checks the platform.
ImageConfig parse_config(std::string_view config);

}  // namespace hutch::oci
