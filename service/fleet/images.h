#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fair_semaphore.h"
#include "service/fleet/event.h"
#include "service/fleet/requests.h"
#include "service/oci/pull.h"

namespace hutch {

class Fleet;
struct FleetParts;

struct BuildRequest {
  std::string tag;
  std::string dockerfile;
  // A tar, or -1 for an empty context.
  int context = -1;
  // More files of the context, by name.
  std::map<std::string, std::string> files;
  std::map<std::string, std::string> arguments;
  std::optional<std::string> target;
  bool uses_cache = true;
  // These are the builder's. Its image and disk are not chosen.
  ShapeRequest shape;
  network::Settings network;
  // For the images that it starts from: see oci::PullRequest.
  std::map<std::string, oci::RegistryAccess> registries;
};

struct PruneResult {
  std::vector<std::string> deleted;
  uint64_t freed_bytes = 0;
};

// The scope of a tenant's images in the ImageCatalog.
inline std::string image_scope_of(const Tenant& tenant) {
  return tenant.is_administrator() ? "" : tenant.name;
}

// Each tenant's images. Those that the administrator imports are every tenant's, as is Hutch's
// `docker`. Safe from many threads.
class Images {
 public:
  Images(Fleet& fleet, FleetParts& parts, std::string mirror);

  // These three replace any image of the name. A pull of `docker` builds it.
  void pull(const Tenant& tenant, oci::PullRequest request, const oci::Progress& progress = {},
            const std::stop_token& stop = {});
  void build(const Tenant& tenant, const BuildRequest& request, const oci::Progress& progress,
             const std::stop_token& stop);
  void import(const Tenant& tenant, const std::string& name, const oci::Source& archive,
              const std::stop_token& stop);

  void remove(const Tenant& tenant, const std::string& name);
  // Deletes the tenant's build cache, and with `all` its images that no sandbox or snapshot has.
  // Then frees what nothing uses.
  PruneResult prune(const Tenant& tenant, bool all, const std::stop_token& stop);

  // Throws kHostFull.
  void check_room() const;

 private:
  oci::MakerOptions maker_options(const Tenant& tenant, const oci::Progress& progress,
                                  const std::stop_token& stop) const;
  void build_from_recipe(const std::string& name, const oci::PullRequest& request,
                         const oci::Progress& progress, const std::stop_token& stop);
  void build_as(const Tenant& tenant, const BuildRequest& request, bool is_public,
                const oci::Progress& progress, const std::stop_token& stop);
  std::shared_ptr<void> changing(const std::string& name) const;
  void record_event(EventType type, const Tenant& tenant, const std::string& name) const;

  Fleet& fleet_;
  FleetParts& parts_;
  const std::string mirror_;
  // For pulls and imports, each of which runs a few helpers.
  FairSemaphore turns_;
};

}  // namespace hutch
