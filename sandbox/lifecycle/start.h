#pragma once

#include <memory>

#include "base/file_lock.h"
#include "hutch/home.h"
#include "sandbox/guest/control.h"
#include "sandbox/lifecycle/save.h"
#include "sandbox/monitor/monitor.h"
#include "sandbox/store/manifest.h"

namespace hutch {

struct GivenTap;

namespace network {
class Gateway;
}  // namespace network

struct StartedMachine {
  std::unique_ptr<Monitor> monitor;
  uint32_t agent_version = 0;
  // Open and idle, for the first call to use.
  Fd agent_stream;
  StartTimes times;
  // Keep these locks for as long as the guest runs.
  std::vector<FileLock> volume_locks;
};

struct StartOptions {
  MonitorLifetime lifetime = MonitorLifetime::kTiedToSupervisor;
  // With neither of these, the machine is unplugged.
  network::Gateway* gateway = nullptr;
  const GivenTap* tap = nullptr;
  vmm::Recording recording = vmm::Recording::kNone;
  std::stop_token stop = {};
  // Kills the monitor, even where a `stop` must not end the start.
  std::stop_token abort = {};
};

// The one way in which a template, a create, a wake, a fork and a rollback all start: restores the
// manifest's machine, or boots its disk if it has none, and makes the guest ready for a command.
// Hold the store.
StartedMachine start_machine(Home& home, const RunFolder& folder, const Manifest& manifest,
                             Scratch scratch, const StartOptions& options = {});

// The part of a guest's set-up that can be sent again at any time while it runs.
GuestSetup describe_guest(const RunFolder& folder, const Manifest& manifest,
                          const network::Gateway* gateway);

// For an agent's answer to a call that takes no real work.
Deadline agent_deadline();

}  // namespace hutch
