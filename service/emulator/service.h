#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/file.h"

namespace hutch::emulator {

// A flag of `hutch serve` that names a TCP address to listen on, such as --listen.
struct ListenFlag {
  std::string name;
  // HOST:PORT. Port 0 takes a free one.
  std::string address;
};

struct EmulatedServiceOptions {
  Path home;
  Path socket;
  // Each is opened on this machine and joined to the same port of the service.
  std::vector<ListenFlag> listen_flags;
  // The service's other flags, which are passed on as they are.
  std::vector<std::string> arguments;
  // The files that those flags name, by absolute path. The host has a current copy of each.
  std::vector<Path> files;
  // The service's standard input, for a password that must stay out of its arguments.
  std::string input;
  // Called once the sockets answer.
  std::function<void()> on_ready;
};

// Boots an emulated host and runs `hutch serve` on it, with its state on a disk in the home and its
// log on this process's stderr. Returns its exit status once the host is off. SIGINT and SIGTERM
// are passed on, and a host that stalls is booted again. The caller holds the ServiceLock.
int serve_emulated(const EmulatedServiceOptions& options);

// Runs `hutch restore` on the emulated host of that home, and returns its exit status. The caller
// holds the ServiceLock.
int restore_emulated(const Path& home, int archive, bool unconfined);

}  // namespace hutch::emulator
