#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

// The files that an emulated host is given after its boot, in its memory. Unlike a shared folder,
// they show QEMU nothing else of the real machine.

namespace hutch::emulator {

// A cpio archive, to be unpacked at the root.
class HostFiles {
 public:
  void add(const Path& path, std::string_view contents, mode_t permissions = 0644);

  // What programs need of /etc: the roots that TLS trusts, the way to libraries and to
  // alternatives, and the time zone. The users are root, user (1000) and nobody.
  void add_system_settings();

  std::string archive() &&;

 private:
  void add_entry(std::string_view name, mode_t mode, std::string_view contents);
  void add_alternatives();

  std::string archive_;
};

// Where the emulated host has a file of EmulatedHostOptions::files.
Path path_on_emulated_host(const Path& file);

}  // namespace hutch::emulator
