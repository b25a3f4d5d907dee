#include "service/oci/layout.h"

#include <algorithm>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "http/json.h"
#include "service/oci/unpack.h"

namespace hutch::oci {
namespace {

namespace fs = std::filesystem;
using http::Json;

constexpr uint64_t kMaxDocumentSize = 16 * kMiB;
constexpr int kMaxIndexDepth = 4;

// JSON can hold a NUL, and system calls stop at one. The path "..\0" would pass a check for "..",
// and then lead there. So every string that is taken from the archive's documents comes through
// here.
const std::string& text_without_nul(const Json& value) {
  if (value.text().find('\0') != std::string::npos) {
    fail(ErrorCode::kInvalidArgument, "{} has a NUL character", quote(value.text()));
  }
  return value.text();
}

// `docker save` stores a repeated layer as a link to its first copy, so a link is followed if it
// stays inside the archive.
Path find_file(const std::string& name) {
  std::error_code missing;
  const Path file = fs::canonical(name, missing);
  if (!fs::is_regular_file(file, missing) ||
      !is_inside_without_links(file.lexically_relative(fs::current_path()))) {
    fail(ErrorCode::kInvalidArgument, "the archive names {}, and has no such file", quote(name));
  }
  return file;
}

Json read_document(const std::string& name) {
  const Path file = find_file(name);
  if (fs::file_size(file) > kMaxDocumentSize) {
    fail(ErrorCode::kLimitExceeded, "the archive's {} is larger than {}", quote(name),
         format_size(kMaxDocumentSize));
  }
  return Json::parse(read_file(file));
}

std::string blob_of(const Json& descriptor) {
  std::string digest = text_without_nul(descriptor["digest"]);
  std::ranges::replace(digest, ':', '/');
  return "blobs/" + digest;
}

bool is_linux_amd64(const Json& platform) {
  const auto allows = [&](std::string_view field, std::string_view value) {
    return platform[field].is_null() || platform[field].text() == value;
  };
  return allows("os", "linux") && allows("architecture", "amd64");
}

const Json& only_one(const Json::Array& images) {
  if (images.size() != 1) {
    fail(ErrorCode::kInvalidArgument, "the archive must hold one image for linux/amd64, and has {}",
         images.size());
  }
  return images.front();
}

Json find_oci_manifest() {
  Json document = read_document("index.json");
  for (int depth = 0; depth < kMaxIndexDepth && !document["manifests"].is_null(); ++depth) {
    Json::Array images = document["manifests"].items();
    std::erase_if(images, [](const Json& image) { return !is_linux_amd64(image["platform"]); });
    document = read_document(blob_of(only_one(images)));
  }
  return document;
}

ImageLayout with_config(ImageLayout layout, const Json& image) {
  if (!is_linux_amd64(image)) {
    fail(ErrorCode::kInvalidArgument, "the image is for {} on {}, and Hutch runs linux on amd64",
         image["os"].dump(), image["architecture"].dump());
  }
  const Json& config = image["config"];
  if (!config["Env"].is_null()) {
    for (const Json& entry : config["Env"].items()) {
      layout.environment.push_back(text_without_nul(entry));
    }
  }
  if (!config["WorkingDir"].is_null()) {
    layout.working_folder = text_without_nul(config["WorkingDir"]);
  }
  return layout;
}

}  // namespace

ImageLayout read_image_layout() try {
  ImageLayout layout;
  if (fs::exists("manifest.json")) {
    const Json manifest = only_one(read_document("manifest.json").items());
    for (const Json& layer : manifest["Layers"].items()) {
      layout.layers.push_back(find_file(text_without_nul(layer)));
    }
    return with_config(std::move(layout), read_document(text_without_nul(manifest["Config"])));
  }
  const Json manifest = find_oci_manifest();
  for (const Json& layer : manifest["layers"].items()) {
    layout.layers.push_back(find_file(blob_of(layer)));
  }
  return with_config(std::move(layout), read_document(blob_of(manifest["config"])));
} catch (const Error& error) {
  fail(error.code(), "cannot use the image's manifest: {}", error.what());
}

}  // namespace hutch::oci
