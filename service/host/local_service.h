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
// `notify` one line that says so. If callers race, one starts the service and the
// rest wait for it.
Path ensure_local_service(const Path& home, const Notify& notify);

// Gives `hutch doctor` a service, and leaves none running that was not there before. It uses the
// home's service if that answers. Otherwise it starts one on a private socket, and ends that in the
// destructor. Meanwhile it holds start.lock, so clients that would start a service wait.
class BorrowedService {
 public:
  BorrowedService(const Path& home, const Notify& notify);
  ~BorrowedService();

  const Path& socket() const { return socket_; }

 private:
  Path socket_;
  Fd start_lock_;
  std::unique_ptr<Child> own_service_;
};

// The home's service.lock, which `hutch serve` holds for as long as it uses the home. Throws
// kConflict if another service has it. A client that starts a service takes start.lock first.
class ServiceLock {
 public:
  // Writes `socket` into the lock file, for clients to find, unless it is the usual socket.
  ServiceLock(const Path& home, const Path& socket);

 private:
  Fd file_;
};

// Waits until no service holds the home, and returns false at the deadline.
bool wait_for_service_end(const Path& home, Deadline deadline = kNoDeadline);

}  // namespace hutch::host
