#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "devices/rate_limit.h"
#include "hutch/fd.h"

// All that a machine is made from. It names no path: files arrive as descriptors.

namespace hutch::vmm {

struct BootSpec {
  // A bzImage, or an uncompressed vmlinux.
  Fd kernel;
  // May be empty.
  Fd initramfs;
  std::string command_line;
  // 2, 3 or 4 to offer no instruction beyond that level of x86-64. With 0, all that the host has.
  uint8_t cpu_level = 0;

  static void fields(auto& self, auto& codec) {
    codec(self.kernel, self.initramfs, self.command_line, self.cpu_level);
  }
};

struct RestoreSpec {
  // What Machine::save_state() gave.
  Fd state;
  // The bottom layer comes first.
  std::vector<Fd> memory_layers;
  // What Machine::record_working_set() gave for these layers or lower ones. May be empty.
  Fd working_set;

  static void fields(auto& self, auto& codec) {
    codec(self.state, self.memory_layers, self.working_set);
  }
};

// A disk that is the raw bytes of a file.
struct FileDiskSpec {
  uint32_t slot = 0;
  // Without a file the disk fails every request. That is for a restored guest that still has a
  // driver on a disk which it must not reach.
  Fd file;
  bool read_only = false;

  static void fields(auto& self, auto& codec) { codec(self.slot, self.file, self.read_only); }
};

struct LayeredDiskSpec {
  uint64_t size = 0;
  std::vector<Fd> layers;
  // An empty file that takes the guest's writes.
  Fd scratch;

  static void fields(auto& self, auto& codec) { codec(self.size, self.layers, self.scratch); }
};

// Whether Machine::record_working_set() will be called.
enum class Recording : uint8_t {
  kNone,
  kWhileWorking,
  // The machine runs only for the recording. It gets no huge pages, in which every page would look
  // touched.
  kRehearsal,
};

struct WorkingSetUse {
  Recording recording = Recording::kNone;
  // The working set is a template's, and the guest has run on since. It reads the same code,
  // and its kernel writes to the same pages, but a new process gets other ones.
  bool is_inherited = false;

  static void fields(auto& self, auto& codec) { codec(self.recording, self.is_inherited); }
};

struct MachineSpec {
  uint32_t vcpu_count = 1;
  uint64_t memory_size = 0;

  // Exactly one of these two.
  std::optional<BootSpec> boot;
  std::optional<RestoreSpec> restore;

  std::optional<LayeredDiskSpec> root_disk;
  // Several in the image's slot are one read-only disk, in which they follow one another.
  std::vector<FileDiskSpec> file_disks;
  // Applies to each disk separately.
  devices::RateLimit disk_limit;
  // A listening Unix socket, whose connections become vsock streams.
  Fd vsock_listener;
  // May be empty.
  Fd tap;
  // A socket to which hutch-vmm copies the console's output. May be empty.
  Fd console;
  // This is not among the fields: see Request::kStart.
  WorkingSetUse working_set_use;

  // Whether the machine runs a kernel of the user's, and is no sandbox.
  bool is_bare() const { return !root_disk; }

  static void fields(auto& self, auto& codec) {
    codec(self.vcpu_count, self.memory_size, self.boot, self.restore, self.root_disk,
          self.file_disks, self.disk_limit, self.vsock_listener, self.tap, self.console);
  }
};

// The layers of a save, which a machine goes on from.
struct RebaseSpec {
  std::vector<Fd> memory_layers;
  std::vector<Fd> disk_layers;

  static void fields(auto& self, auto& codec) { codec(self.memory_layers, self.disk_layers); }
};

}  // namespace hutch::vmm
