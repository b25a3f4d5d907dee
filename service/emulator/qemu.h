#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace hutch::emulator {

// The descriptors that QEMU is started with, after the standard three.
inline constexpr int kQemuLinkFd = 3;
inline constexpr int kQemuDiskFd = 4;
inline constexpr int kQemuMonitorFd = 5;

struct QemuMachine {
  // What tools/assets/emulator.sh makes.
  Path emulator;
  // A folder with vmlinux and initramfs, and arguments beside the usual ones.
  Path kernel;
  std::string kernel_arguments;
  // The path of hutch-emulator, inside one of the shares. It is the relay, and also confines QEMU.
  Path relay;
  // Outer folders come before those inside them.
  std::vector<Path> shares;
  bool network = false;
  bool unconfined = false;
  // Whether a sync on the emulated host waits for the real disk.
  bool durable_disk = false;
};

// The command line of a program in the emulator's folder. These programs are Debian 13's, so they
// run through the loader and C library that are bundled with them.
std::vector<std::string> bundled_program(const Path& emulator, std::string_view name);

// The machine gets this one's CPUs and half its memory. Its console is QEMU's standard output.
std::vector<std::string> qemu_command_line(const QemuMachine& machine);

}  // namespace hutch::emulator
