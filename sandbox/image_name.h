#pragma once

#include <string>
#include <string_view>

// What images are called: by a plain name such as "default", or by Docker's kind of reference.
namespace hutch {

inline constexpr std::string_view kDockerHub = "docker.io";

// Whether Hutch builds the image of this normal name from images/NAME/, when it is first asked for.
// Docker Hub's image of such a name is "NAME:latest".
inline bool has_recipe(std::string_view name) {
  return name == "docker" || name == "interpreter";
}

// [REGISTRY/]REPOSITORY[:TAG][@DIGEST], with Docker's defaults filled in.
struct Reference {
  // A host, perhaps with a port.
  std::string registry;
  std::string repository;
  // One of these two is set. A digest makes a tag beside it meaningless.
  std::string tag;
  std::string digest;

  bool operator==(const Reference&) const = default;
};

// These throw kInvalidArgument, saying what is wrong. Letter case counts only in a tag.
Reference parse_reference(std::string_view text);
// The shortest spelling, as Docker shows it, such as "python:3.13" or "ghcr.io/team/app".
std::string normal_image_name(std::string_view text);
// The same for all the names of one image, such as "python" and "python:latest".
std::string image_key(std::string_view text);

// Whether a normal name has no registry, path, tag or digest.
bool is_plain_image_name(std::string_view name);
// "sha256:" and 64 digits.
bool is_digest(std::string_view text);

}  // namespace hutch
