#pragma once

#include <memory>

#include "hutch/home.h"
#include "sandbox/monitor/background.h"
#include "sandbox/monitor/monitor.h"
#include "sandbox/monitor/reaper.h"
#include "sandbox/monitor/spawn.h"

namespace hutch {

// Starts monitors on this host, and finds them again.
class Launcher {
 public:
  explicit Launcher(const HomeOptions& options) : options_(options) {}

  // A monitor that is waiting for Monitor::start(). See CgroupLimits for `disks_in_memory`.
  std::unique_ptr<Monitor> launch(const RunFolder& folder, const Shape& shape,
                                  MonitorLifetime lifetime, uint64_t disks_in_memory = 0);

  // The monitor that an earlier supervisor left running in this folder, or null. Hold the sandbox's
  // flock. Throws kConflict if the folder's socket is served by a process that cannot be shown to
  // be that monitor.
  std::unique_ptr<Monitor> adopt(const RunFolder& folder);

  Background& background() { return background_; }

 private:
  const HomeOptions& options_;
  Spawner spawner_;
  Reaper reaper_;
  Background background_;
};

}  // namespace hutch
