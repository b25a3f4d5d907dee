#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "base/child.h"
#include "base/file.h"
#include "host/emulated/command.h"
#include "host/emulated/heartbeat.h"
#include "host/emulated/link.h"

namespace hutch::host {

struct EmulatedHostOptions {
  // Holds the host's disk and console log, and is made if it is missing. If it is empty, the disk
  // is a scratch one that leaves nothing behind.
  Path state;
  // Folders to show read-only at their own paths, besides /usr, /etc, Hutch and its assets.
  std::vector<Path> shares;
  // Without it the host has no network device at all.
  bool network = true;
  // For tests of other kernels: a folder with a vmlinux and an initramfs, and more arguments.
  Path kernel;
  std::string kernel_arguments;
};

// The folder of QEMU and its kernel, beside the running executable.
Path emulator_directory();

// "emulated" on the emulated host, and "hardware" elsewhere. Benchmarks are labelled with it.
std::string_view host_kind();

// A running machine that QEMU emulates, with a real /dev/kvm. Destroying it cuts its power,
// and so does a stall. It also ends with the thread that made it. The process must ignore SIGPIPE.
class EmulatedHost {
 public:
  // Returns once the host has booted.
  explicit EmulatedHost(const EmulatedHostOptions& options);

  Link& link() { return *link_; }

  // See run_command(). If the host dies meanwhile, the error quotes its console.
  int run(const Command& command, int input, const OutputHandler& on_output);

  bool has_stalled() const { return stalled_; }

  // Ends every process, and syncs the disk.
  void power_off();

 private:
  Fd console_;
  std::optional<Child> qemu_;
  std::optional<Link> link_;
  std::atomic<bool> stalled_ = false;
  std::optional<StallWatch> stall_watch_;
};

}  // namespace hutch::host
