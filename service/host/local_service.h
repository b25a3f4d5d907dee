#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/child.h"
#include "base/file.h"
#include "base/io.h"

// The service that clients start on demand: one for each home.

namespace hutch::host {

using Notify = std::function<void(std::string_view)>;

// Where a service listens unless it is given another socket.
Path service_socket(const Path& home);

// The socket on which the home's service answers now, if any.
std::optional<Path> find_local_service(const Path& home);

// Returns the socket of the home's service. If none answers, it first starts `hutch serve` in the
// background, on the emulated host where the machine has no hardware virtualization, and then gives
// `notify` one line that says so. Of racing callers one starts it, and the rest wait for that.
Path ensure_local_service(const Path& home, const Notify& notify);

// The home's service, for as long as this lives. If none answers, one is started on a socket of its
// own and ended afterwards, and clients that would start one wait until then.
class BorrowedService {
 public:
  BorrowedService(const Path& home, const Notify& notify);
  ~BorrowedService();

  const Path& socket() const { return socket_; }

 private:
  Path socket_;
  Fd turn_;
  std::unique_ptr<Child> own_;
};

// Held by `hutch serve` for as long as it uses the home. Throws kConflict if another has it.
class ServiceLock {
 public:
  // Clients of the home learn from it where `socket` is.
  ServiceLock(const Path& home, const Path& socket);

 private:
  Fd file_;
};

// Waits until no service holds the home, and returns false at the deadline.
bool wait_for_service_end(const Path& home, Deadline deadline = kNoDeadline);

}  // namespace hutch::host
