#pragma once

#include <string>
#include <vector>

#include "base/file.h"

// Confines QEMU: Landlock limits its files, and seccomp its system calls. Namespaces would
// need rights that the emulator's users often lack, as in a container or on Ubuntu.

namespace hutch::emulator {

struct Confinement {
  // Files, and folders with all that is below them.
  std::vector<Path> readable;
  // Files that exist.
  std::vector<Path> writable;
  // Whether it may make IPv4 sockets. It can make no others.
  bool network = false;
};

// Throws through fail_on_host() if the kernel has no Landlock.
void require_landlock();

// Replaces this process, which has one thread, by the program at the path `command[0]`. The
// program gets no environment, and can run no other program.
[[noreturn]] void exec_confined(const Confinement& confinement,
                                const std::vector<std::string>& command);

}  // namespace hutch::emulator
