#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/child.h"
#include "base/file.h"
#include "base/ticker.h"
#include "service/emulator/command.h"
#include "service/emulator/disk_watch.h"
#include "service/emulator/heartbeat.h"
#include "service/emulator/link.h"

namespace hutch::emulator {

struct EmulatedHostOptions {
  // Holds the host's disk and console log, and is made if it is missing. If it is empty, the disk
  // is a scratch one that leaves nothing behind.
  Path state;
  // Folders to show read-only at their own paths, besides /usr, Hutch and its assets.
  std::vector<Path> shares;
  // Files to copy into its memory, for root alone, and again whenever they change: see
  // path_on_emulated_host().
  std::vector<Path> files;
  // Without it the host has no network device at all.
  bool network = true;
  // Lets QEMU reach all that this user can.
  bool unconfined = false;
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

  // Adds an address to the host's loopback device. A service on the host can then listen on the
  // address, and its gateway refuses sandboxes' connections to it.
  void take_address(const std::string& address);

  bool has_stalled() const { return stalled_; }

  // Ends every process, and syncs the disk.
  void power_off();

 private:
  void set_up(const std::vector<std::string>& arguments, std::string_view input = {});
  void copy_public_addresses();
  void copy_changed_files();
  // Keeps the host's date, addresses and files in step with the real machine's.
  void follow_real_machine(bool network);

  Fd console_;
  std::optional<Child> qemu_;
  std::optional<DiskWatch> disk_watch_;
  std::optional<Link> link_;
  std::atomic<bool> stalled_ = false;
  std::optional<StallWatch> stall_watch_;
  std::set<std::string> public_addresses_;
  // What the host was last given of each of the options' files.
  std::map<Path, std::string> copies_;
  std::optional<Ticker> follower_;
};

}  // namespace hutch::emulator
