#pragma once

#include <sys/resource.h>

#include <csignal>

#include "base/temporary_folder.h"
#include "service/fleet/fleet.h"
#include "service/fleet/volumes.h"
#include "tests/unit/catch.h"
#include "tests/unit/service/fleet/fake_clock.h"

namespace hutch {

// No file can be written while this lives.
class FullDisk {
 public:
  FullDisk() {
    ::getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit none{.rlim_cur = 0, .rlim_max = usual_.rlim_max};
    ::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &none);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk() { ::setrlimit(RLIMIT_FSIZE, &usual_); }

 private:
  rlimit usual_{};
};

// A real Fleet in a real Home, for all that needs no guest. It does its housekeeping only in
// pass().
struct Service {
  struct NotStarted {};

  Service() : Service(NotStarted()) { restart(); }
  explicit Service(NotStarted /*tag*/) {
    // No guest mounts these volumes, so any contents will do.
    options.home.assets.blank_disk = folder.path() / "blank-disk";
    replace_file(options.home.assets.blank_disk, std::string(8192, 'x'), Durability::kCached);
  }

  // Unless the fleet was closed first, this is like a kill of the service.
  void restart() {
    fleet.reset();
    fleet.emplace(options);
  }

  // Lets time pass, with a round of housekeeping after each second.
  void pass(std::chrono::seconds time) {
    for (int64_t second = 0; second < time.count(); ++second) {
      clock.advance(std::chrono::seconds(1));
      fleet->run_housekeeping();
    }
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
  FakeClock clock;
  FleetOptions options{.home = {.path = folder.path() / "home"},
                       .admission = {0, 0},
                       .host_clock = &clock,
                       .background_threads = false};
  std::optional<Fleet> fleet;
  Tenant admin = Tenant::administrator();
  Tenant ann{"ann"};
  Tenant bob{"bob"};
};

using Names = std::vector<std::string>;

}  // namespace hutch
