#pragma once

#include <map>
#include <string>

#include "hutch/home.h"
#include "service/oci/image_maker.h"
#include "service/oci/registry_access.h"

namespace hutch::oci {

struct PullRequest {
  std::string reference;
  // By registry. For one that is not listed, the administrator gets this process's Docker settings.
  std::map<std::string, RegistryAccess> registries = {};
  // Does nothing if the scope has an image of that name. Otherwise a tag is looked up afresh.
  bool only_if_missing = false;
  // HOST[:PORT] of a registry to ask in place of Docker Hub, with "http://" before it for no TLS.
  std::string mirror = {};
};

// MakerOptions::helper for a home.
Path helper_of(const Assets& assets);

// Adds the image to the catalog of the options' scope. Calls for one name, in any process, take
// turns. It dials no closed address, unless the site opens that address, or the administrator has
// named its host as the registry or the mirror.
void pull_image(const Home& home, const PullRequest& request, const MakerOptions& options);

// Keeps others from making an image of this name meanwhile.
[[nodiscard]] FileLock lock_image_name(const Home& home, const std::string& name,
                                       const MakerOptions& options);

}  // namespace hutch::oci
