#pragma once

#include "base/temporary_folder.h"
#include "service/fleet/fleet.h"
#include "service/fleet/volumes.h"
#include "tests/unit/catch.h"

namespace hutch {

// A real Fleet in a real Home, for all that needs no guest.
struct Service {
  Service() {
    // No guest mounts these volumes, so any contents will do.
    options.home.assets.blank_disk = folder.path() / "blank-disk";
    replace_file(options.home.assets.blank_disk, std::string(8192, 'x'), Durability::kCached);
    fleet.emplace(options);
  }

  void restart() {
    fleet.reset();
    fleet.emplace(options);
  }

  std::string make_volume(const Tenant& tenant, const std::string& name) {
    return fleet->volumes().create(tenant, name, kGiB).entry.id;
  }

  std::vector<std::string> volume_names(const Tenant& tenant) {
    std::vector<std::string> names;
    for (const VolumeInfo& volume : fleet->volumes().list(tenant)) {
      names.push_back(volume.entry.name.value_or(""));
    }
    return names;
  }

  TemporaryFolder folder;
  FleetOptions options{.home = {.path = folder.path() / "home"}, .admission = {0, 0}};
  std::optional<Fleet> fleet;
  Tenant admin = Tenant::administrator();
  Tenant ann{"ann"};
  Tenant bob{"bob"};
};

using Names = std::vector<std::string>;

}  // namespace hutch
