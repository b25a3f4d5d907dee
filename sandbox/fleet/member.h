#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "sandbox/fleet/requests.h"
#include "sandbox/sandbox.h"

namespace hutch {

// A sandbox in a Fleet, which must outlive it. Safe from many threads.
class Member {
 public:
  const std::string& id() const;
  const Owner& owner() const;

  // It neither wakes the sandbox nor counts as use.
  SandboxInfo info() const;

  // For processes(), files(), link(), footprint(), wake() and verify(). Pause and stop it here.
  Sandbox& sandbox() const;

  void update(const UpdateRequest& request);

  // Makes the lease last for `term` from now at least, by default the term it has. Throws
  // kConflict if there is no lease, so that a late renewal cannot undo a pause that ended it.
  Lease extend_lease(std::optional<std::chrono::seconds> term);

  // Ends the lease too, and starts retention.
  void pause();

  // Ends it, deletes its state, and frees its name and volumes.
  void stop();
};

}  // namespace hutch
