#pragma once

#include <functional>
#include <string_view>

#include "base/file.h"
#include "base/io.h"

// The service that clients start on demand: one for each home.

namespace hutch::host {

Path service_socket(const Path& home);

// Returns the socket of the home's service. If none answers, it first starts `hutch serve` in the
// background, on the emulated host where the machine has no hardware virtualization, and then gives
// `notify` one line that says so. Of racing callers one starts it, and the rest wait for that.
Path ensure_local_service(const Path& home, const std::function<void(std::string_view)>& notify);

// Held by `hutch serve` for as long as it uses the home. Throws kConflict if another has it.
class ServiceLock {
 public:
  explicit ServiceLock(const Path& home);

 private:
  Fd file_;
};

// Waits until no service holds the home, and returns false at the deadline.
bool wait_for_service_end(const Path& home, Deadline deadline = kNoDeadline);

}  // namespace hutch::host
