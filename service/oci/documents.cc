#include "service/oci/documents.h"

#include <algorithm>
#include <set>

#include "base/codec.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/image_name.h"
#include "sandbox/store/hash.h"

namespace hutch::oci {
namespace {

using http::Json;

constexpr int kMaxIndexDepth = 4;
constexpr std::string_view kPlatform = "linux/amd64";

// JSON can hold a NUL, and system calls stop at one.
std::string text_in(const Json& value) {
  std::string text = value.is_null() ? "" : value.text();
  if (text.find('\0') != text.npos) {
    fail(ErrorCode::kInvalidArgument, "the image's {} has a NUL character", quote(text));
  }
  return text;
}

const Json::Array& items_in(const Json& list) {
  static const Json::Array kNone;
  return list.is_null() ? kNone : list.items();
}

Descriptor descriptor_of(const Json& json) {
  const std::string digest = text_in(json["digest"]);
  if (!is_digest(digest) || json["size"].integer() < 0) {
    fail(ErrorCode::kInvalidArgument, "the image names {}, which is no SHA-256 digest with a size",
         quote(digest.substr(0, 150)));
  }
  return {digest, static_cast<uint64_t>(json["size"].integer())};
}

// What is not stated is taken to be ours.
std::string platform_of(const Json& json) {
  const std::string system = text_in(json["os"]);
  const std::string architecture = text_in(json["architecture"]);
  return escape(fmt::format("{}/{}", system.empty() ? "linux" : system,
                            architecture.empty() ? "amd64" : architecture));
}

[[noreturn]] void refuse_platform(std::string_view platforms) {
  fail(ErrorCode::kUnsupported, "the image is for {}, and Hutch runs {}", platforms.substr(0, 300),
       kPlatform);
}

Descriptor choose_manifest(const Json::Array& manifests, bool wants_only_one) {
  std::set<std::string> platforms;
  std::set<std::string> digests;
  const Json* chosen = nullptr;
  for (const Json& manifest : manifests) {
    const std::string platform = platform_of(manifest["platform"]);
    platforms.insert(platform);
    if (platform == kPlatform) {
      // Variants above v1 need more of the CPU.
      const auto variant_of = [](const Json& each) { return text_in(each["platform"]["variant"]); };
      chosen = chosen == nullptr || variant_of(manifest) < variant_of(*chosen) ? &manifest : chosen;
      digests.insert(text_in(manifest["digest"]));
    }
  }
  if (chosen == nullptr) {
    platforms.erase("unknown/unknown");
    refuse_platform(platforms.empty() ? "no platform" : join(platforms, ", "));
  }
  if (wants_only_one && digests.size() > 1) {
    fail(ErrorCode::kInvalidArgument, "the archive must hold one image, and has {}",
         digests.size());
  }
  return descriptor_of(*chosen);
}

std::string read_checked(const ReadDocument& read, const Descriptor& document, bool is_manifest) {
  if (document.size > kMaxDocumentSize) {
    fail(ErrorCode::kLimitExceeded, "the image's document {} is larger than {}", document.digest,
         format_size(kMaxDocumentSize));
  }
  std::string text = read(document, is_manifest);
  if (digest_of(text) != document.digest) {
    fail(ErrorCode::kInvalidArgument, "the image's document {} has the wrong digest, {}",
         document.digest, digest_of(text));
  }
  return text;
}

std::string absolute_path(const std::string& path) {
  return (Path("/") / path / "").lexically_normal().parent_path();
}

// Json's accessors throw this code for a value of the wrong kind.
[[noreturn]] void rethrow_as_invalid(const Error& error) {
  if (error.code() != ErrorCode::kMalformedData) {
    throw error;
  }
  fail(ErrorCode::kInvalidArgument, "cannot use the image's manifest: {}", error.what());
}

}  // namespace

Json parse_document(std::string_view text) try {
  return Json::parse(text, {.depth = 32, .values = 100'000});
} catch (const Error& error) {
  fail(error.code(), "cannot use the image's manifest: {}", escape(error.what()));
}

std::string digest_of(std::string_view bytes) {
  return "sha256:" + sha256_of(bytes);
}

ImagePlan plan_image(const std::string& top, const ReadDocument& read, bool wants_only_one) try {
  Json manifest = parse_document(top);
  for (int depth = 0; depth < kMaxIndexDepth && !manifest["manifests"].is_null(); ++depth) {
    const Descriptor next =
        choose_manifest(manifest["manifests"].items(), wants_only_one && depth == 0);
    manifest = parse_document(read_checked(read, next, true));
  }
  if (manifest["config"].is_null()) {
    fail(ErrorCode::kUnsupported,
         "its manifest names no configuration; if it is of Docker's schema 1, push it again");
  }
  if (const std::string type = text_in(manifest["config"]["mediaType"]);
      !type.empty() && type.find(".image.") == type.npos && type != "application/octet-stream") {
    fail(ErrorCode::kUnsupported, "it is no container image, but {}", quote(type.substr(0, 100)));
  }
  ImagePlan plan{.digest = digest_of(top),
                 .config = read_checked(read, descriptor_of(manifest["config"]), false)};
  std::ranges::transform(items_in(manifest["layers"]), std::back_inserter(plan.layers),
                         descriptor_of);
  return plan;
} catch (const Error& error) {
  rethrow_as_invalid(error);
}

ImageConfig parse_config(std::string_view config) try {
  const Json image = parse_document(config);
  if (platform_of(image) != kPlatform) {
    refuse_platform(platform_of(image));
  }
  const Json& given = image["config"];
  ImageConfig result{.user = text_in(given["User"]),
                     .working_folder = absolute_path(text_in(given["WorkingDir"]))};
  std::ranges::transform(items_in(given["Env"]), std::back_inserter(result.environment), text_in);
  for (const char* part : {"Entrypoint", "Cmd"}) {
    std::ranges::transform(items_in(given[part]), std::back_inserter(result.command), text_in);
  }
  for (const auto& [path, nothing] :
       given["Volumes"].is_null() ? Json::Object() : given["Volumes"].members()) {
    result.volumes.push_back(absolute_path(text_in(path)));
  }
  if (encode(result).size() > kMaxImageConfigSize) {
    fail(ErrorCode::kLimitExceeded, "the image's variables and command take more than {}",
         format_size(kMaxImageConfigSize));
  }
  return result;
} catch (const Error& error) {
  rethrow_as_invalid(error);
}

}  // namespace hutch::oci
