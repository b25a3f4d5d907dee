#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hutch/path.h"
#include "hutch/units.h"

namespace hutch {

struct MachineOptions {
  // The raw bytes of a file.
  struct Drive {
    Path path;
    bool read_only = false;
  };

  uint32_t cpus = 1;
  uint64_t memory = 512 * kMiB;
  // An uncompressed vmlinux that can boot from a device tree.
  Path kernel;
  // May be empty.
  Path initrd;
  // Comes after the kernel arguments that the machine needs.
  std::string arguments;
  // Up to 9, which Linux calls vda, vdb and so on.
  std::vector<Drive> drives;
  // The name of a TAP device that is there already. May be empty.
  std::string tap;
};

struct MachineEnd {
  // Whether the guest powered off or rebooted. Otherwise it panicked, or the machine failed.
  bool is_orderly = false;
  std::string reason;
};

// A bare virtual machine in this process: your kernel, with no agent and no confinement. It runs
// from construction to destruction. Safe from many threads.
//
// Its vCPUs' threads are stopped by SIGRTMIN, which gets a handler that does nothing unless the
// program has set one.
class Machine {
 public:
  // Gets the serial port's output, on a vCPU's thread. It must not call the machine.
  using Console = std::function<void(std::string_view output)>;

  Machine(const MachineOptions& options, Console console);
  ~Machine();

  // Gives the serial port input, and returns how much of it there was room for.
  size_t type(std::string_view input);

  // The guest's clock runs on while it is frozen.
  void freeze();
  void thaw();

  // Nothing if it is still running after the timeout.
  std::optional<MachineEnd> wait(std::chrono::milliseconds timeout);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hutch
