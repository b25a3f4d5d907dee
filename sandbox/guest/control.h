#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>

#include "base/io.h"
#include "guest-agent/protocol/machine_types.h"
#include "hutch/fd.h"

namespace hutch {

// The vsock port that the agent listens on.
inline constexpr uint32_t kAgentPort = 1024;

// The owner's calls to an agent, on one stream and for one thread at a time. Nothing is retried: a
// broken or refused stream throws kDisconnected, and a deadline that passes kGuestUnresponsive.
// After either, the stream is of no more use.
class GuestControl {
 public:
  explicit GuestControl(Fd stream, std::stop_token stop = {});
  GuestControl(GuestControl&&) noexcept;
  GuestControl& operator=(GuestControl&&) noexcept;
  ~GuestControl();

  // Returns the agent's protocol version. Throws kUnsupported if this host cannot serve it.
  uint32_t hello(Deadline deadline);

  // After each boot and restore. Also sets the clock, reseeds the kernel's random numbers and
  // checks the version, all in one round trip.
  void prepare(const GuestSetup& setup, Deadline deadline);

  // Sets a running guest's date to the host's, and changes none of its set-up.
  void set_date(Deadline deadline);

  // Has the guest tell the time by kvm-clock. Returns false if its agent is too old for that.
  [[nodiscard]] bool use_kvm_clock(Deadline deadline);

  // Writes the guest's dirty pages to its disks, and checkpoints the journals of its volumes.
  void sync(Deadline deadline);

  // The last call before a template's snapshot: syncs, forgets finished processes, and waits until
  // the agent has closed all its streams, this one too.
  void settle(Deadline deadline);

  // Does nothing if the slot is already mounted in this way.
  void mount(const SlotMount& volume, Deadline deadline);

  // Unmounts, also while files are open, and frees the slot. Does nothing if it is free already.
  void unmount(uint32_t slot, Deadline deadline);

  // As unmount(), but writes nothing: for a disk that is gone, or that has changed since the
  // guest's memory was saved.
  void abandon(uint32_t slot, Deadline deadline);

  // FifoMutex the stream into a TCP connection to 127.0.0.1, or else ::1, in the guest. The result
  // passes on a half-close. Throws kUnavailable if nothing listens there.
  Fd connect_to_port(uint16_t port, Deadline deadline) &&;

  // The stream, for more calls: see AgentConnections::add().
  Fd release() &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hutch
