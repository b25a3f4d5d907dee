#pragma once

#include <memory>
#include <optional>

#include "base/child.h"
#include "base/io.h"
#include "bench/peers/run_folder.h"
#include "hutch/shape.h"
#include "vmm/machine_spec.h"

namespace hutch::bench {

// What a peer's machines are made of: the very files that Hutch's are.
struct PeerParts {
  Shape shape;
  Fd image;
  vmm::BootSpec boot;
  Path blank_disk;
};

// One process of another monitor. Destroying it ends the process.
class PeerMachine {
 public:
  // Where the process finds the parts.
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
  // A stream to the agent. Throws kDisconnected until that listens.
  virtual Fd connect() = 0;
  // Stops the guest, and saves its memory and state in `folder`.
  virtual void save(const Path& folder) = 0;
  virtual void resume() = 0;

  // Throws with what the process has printed, if it has ended.
  void require_alive(Deadline until);

 protected:
  void spawn(const PeerRunFolder& berth, const PeerParts& parts, std::vector<std::string> argv,
             int extra_fd = -1);
  [[noreturn]] void fail_with_log(std::string_view problem) const;

 private:
  Fd log_ = make_memory_file("");
  std::optional<Child> process_;
};

// Another monitor.
struct Peer {
  std::string name;
  // Its program, after any loader.
  std::vector<std::string> command;
  // Whether it can save a machine that it has restored.
  bool can_save = false;
  // Starts a process that will restore `snapshot`, or with none boot. It is ready for start().
  std::unique_ptr<PeerMachine> (*launch)(const Peer& peer, const PeerRunFolder& berth,
                                         const PeerParts& parts,
                                         const std::optional<Path>& snapshot) = nullptr;
};

Peer firecracker(const Path& program);
// `emulator` is the folder of the emulated host's QEMU. If there is none, the PATH has one.
Peer qemu_microvm(const Path& emulator);

// The first line of what it prints for --version.
std::string version_of(const Peer& peer);

}  // namespace hutch::bench
