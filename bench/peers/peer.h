#pragma once

#include <memory>
#include <optional>

#include "base/child.h"
#include "base/io.h"
#include "bench/peers/run_folder.h"
#include "hutch/shape.h"
#include "vmm/machine_spec.h"

namespace hutch::bench {

// The shape, image, kernel and blank disk of a peer's guests. They are the ones that Hutch uses.
struct PeerParts {
  Shape shape;
  Fd image;
  vmm::BootSpec boot;
  Path blank_disk;
};

// One process of another monitor. Destroying it ends the process.
class PeerMachine {
 public:
  // The paths by which the monitor opens the descriptors that spawn() passes to it.
  static constexpr const char* kImagePath = "/proc/self/fd/3";
  static constexpr const char* kKernelPath = "/proc/self/fd/4";
  static constexpr const char* kInitramfsPath = "/proc/self/fd/5";
  static constexpr int kExtraFd = 6;
  // The files of a snapshot, in its folder.
  static constexpr const char* kStateName = "state";
  static constexpr const char* kMemoryName = "memory";

  virtual ~PeerMachine() = default;

  pid_t pid() const { return process_.value().pid(); }

  // Lets the guest run.
  virtual void start() = 0;
  // A stream to the agent. Throws kDisconnected until the agent listens.
  virtual Fd connect() = 0;
  // Stops the guest, and saves its memory and state in `folder`.
  virtual void save(const Path& folder) = 0;
  virtual void resume() = 0;

  // Waits until `until`. If the process has ended by then, throws with what it printed.
  void require_alive(Deadline until);

 protected:
  void spawn(const PeerRunFolder& run_folder, const PeerParts& parts, std::vector<std::string> argv,
             int extra_fd = -1);
  [[noreturn]] void fail_with_log(std::string_view problem) const;

 private:
  Fd log_ = make_memory_file("");
  std::optional<Child> process_;
};

// A monitor that Hutch is compared with, and how to start it.
struct Peer {
  std::string name;
  // The start of its command line: the program, after a dynamic loader if it needs one.
  std::vector<std::string> command;
  // Whether it can save a machine that it has restored.
  bool can_save = false;
  // For Firecracker: whether KVM logs the pages that the guest writes, so that a save has only
  // those.
  bool tracks_dirty_pages = false;
  // Starts a process that is ready for start(). It restores `snapshot`, or boots if there is none.
  std::unique_ptr<PeerMachine> (*launch)(const Peer& peer, const PeerRunFolder& run_folder,
                                         const PeerParts& parts,
                                         const std::optional<Path>& snapshot) = nullptr;
};

Peer firecracker(const Path& program, bool tracks_dirty_pages);
// `emulator` is the folder of the emulated host's QEMU. If it is missing, QEMU comes from PATH.
Peer qemu_microvm(const Path& emulator);

// The first line of what the peer prints for --version.
std::string version_of(const Peer& peer);

}  // namespace hutch::bench
