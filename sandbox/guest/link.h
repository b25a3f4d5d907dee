#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>

#include "hutch/fd.h"

namespace hutch {

// Opens streams to a sandbox's agent, whatever state the sandbox is in. Safe from many threads.
class GuestLink {
 public:
  enum class IfPaused {
    kWake,
    // Waits until something else wakes the sandbox, so that following output does not undo a pause.
    kWait,
  };

  // While a copy of this lives, the sandbox is not idle.
  using Call = std::shared_ptr<void>;

  virtual ~GuestLink() = default;

  [[nodiscard]] virtual Call begin_call(const std::stop_token& stop) = 0;

  // A new blocking stream to the agent, once any change of state is over. It breaks when the
  // sandbox pauses. Throws if the sandbox has stopped or crashed, with the reason.
  virtual Fd connect(IfPaused if_paused, const std::stop_token& stop) = 0;

  // Whether the host is making the guest wait, as for room on a full disk. That time counts against
  // no call, and the agent may be silent throughout. It must not block.
  virtual bool is_stalled() const { return false; }

  // Changes when the guest's processes are lost or replaced, as by a reboot or a rollback.
  virtual uint64_t incarnation() const { return 0; }
};

}  // namespace hutch
