#pragma once

#include <memory>

#include "sandbox/home.h"
#include "sandbox/monitor/background.h"
#include "sandbox/monitor/monitor.h"

namespace hutch {

// Starts monitors on this host, and finds them again.
class Launcher {
 public:
  explicit Launcher(Path program) : program_(std::move(program)) {}

  // A monitor that is waiting for Monitor::start().
  std::unique_ptr<Monitor> launch(const RunFolder& folder, MonitorLifetime lifetime);

  // The monitor that an earlier owner left running there, or null.
  std::unique_ptr<Monitor> adopt(const RunFolder& folder);

  Background& background() { return background_; }

 private:
  Path program_;
  Background background_;
};

}  // namespace hutch
