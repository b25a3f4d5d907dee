#pragma once

#include "api/service.h"
#include "base/io.h"
#include "cli/command_line.h"
#include "cli/signals.h"

// What `serve` and `vm` share.

namespace hutch::cli {

// --ready-fd and NOTIFY_SOCKET, through which whoever started this program learns that it serves.
class Readiness {
 public:
  explicit Readiness(CommandLine& line);
  void announce();

 private:
  Fd fd_;
};

// Removes a socket's file at the end of its listener's life.
class SocketFile {
 public:
  explicit SocketFile(Path path) : path_(std::move(path)) {}
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile() { ::unlink(path_.c_str()); }

 private:
  Path path_;
};

// Waits for a signal, or for a client to shut the service down. Returns false at the deadline.
bool wait_for_end(const Signals& signals, const api::Service& service,
                  Deadline deadline = kNoDeadline);

}  // namespace hutch::cli
