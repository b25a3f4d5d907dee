#pragma once

#include <memory>
#include <stop_token>

#include "base/fd.h"

namespace hutch {

// The way to a sandbox's agent, whatever state the sandbox is in. Safe from many threads.
class GuestLink {
 public:
  enum class IfPaused {
    kWake,
    // Waits until something else wakes the sandbox, so that following output undoes no pause.
    kWait,
  };

  // While a copy of this lives, the sandbox is not idle.
  using Call = std::shared_ptr<void>;

  virtual ~GuestLink() = default;

  [[nodiscard]] virtual Call begin_call() = 0;

  // A new blocking stream to the agent, once any change of state is over. It breaks when the
  // sandbox pauses. Throws if the sandbox has stopped or crashed, with the reason.
  virtual Fd connect(IfPaused if_paused, const std::stop_token& stop) = 0;
};

}  // namespace hutch
