#pragma once

#include <chrono>
#include <cstdint>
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
  // A disk whose contents are the raw bytes of a file. A file has one writer or any number of
  // readers.
  struct Drive {
    Path path;
    bool read_only = false;
    // A file that begins as qcow2 or another format does is refused, unless this is set.
    bool is_known_to_be_raw = false;
  };

  uint32_t cpus = 1;
  uint64_t memory = 512 * kMiB;
  // A bzImage, or an uncompressed vmlinux.
  Path kernel;
  // May be empty.
  Path initrd;
  // Appended to the kernel command line that the machine itself needs.
  std::string arguments;
  // Up to 9, which Linux calls vda, vdb and so on.
  std::vector<Drive> drives;
  // The name of an existing TAP device. If empty, the machine has no network.
  std::string tap;
};

struct MachineEnd {
  // Whether the guest powered off or rebooted. Otherwise it panicked or could not boot, or the
  // machine failed.
  bool is_orderly = false;
  std::string reason;
};

// A bare virtual machine in this process: your kernel, with no agent and no confinement. It runs
// from construction to destruction. Safe from many threads.
//
// The machine interrupts its vCPU threads with SIGRTMIN. It installs an empty handler for that
// signal, unless the program has set one.
class Machine {
 public:
  // Gets the serial port's output, on a vCPU's thread. It must not call the machine.
  using Console = std::function<void(std::string_view output)>;

  Machine(const MachineOptions& options, Console console);
  ~Machine();

  // Sends input to the serial port, and returns how many bytes the port had room for.
  size_t type(std::string_view input);

  // Stops and restarts the vCPUs. The guest's clock keeps running while they are frozen.
  void freeze();
  void thaw();

  // Waits for the machine to end. Returns nothing if it is still running after the timeout.
  std::optional<MachineEnd> wait(std::chrono::milliseconds timeout);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hutch
