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

// The supervisor's own calls to an agent, on one stream and for one thread at a time. Nothing is
// retried: a broken or refused stream throws kDisconnected, and a missed deadline throws
// kGuestUnresponsive. After either, the stream cannot be used again.
class GuestControl {
 public:
  explicit GuestControl(Fd stream, std::stop_token stop = {});
  GuestControl(GuestControl&&) noexcept;
  GuestControl& operator=(GuestControl&&) noexcept;
  ~GuestControl();

  // Returns the agent's protocol version. Throws kUnsupported if this host cannot serve it.
  uint32_t hello(Deadline deadline);

  // Gives the guest its set-up, after each boot and restore. The same round trip sets the date,
  // reseeds the kernel's random generator and checks the agent's version.
  void prepare(const GuestSetup& setup, Deadline deadline);
  // The agent's protocol version, once prepare() has returned.
  uint32_t version() const;

  // Sets a running guest's date to the host's, and changes none of its set-up.
  void set_date(Deadline deadline);

  // Switches the guest's clock source to kvm-clock. Returns false if the agent is too old to do so.
  [[nodiscard]] bool use_kvm_clock(Deadline deadline);

  // Whether a job should keep the sandbox from pausing.
  bool has_working_job(Deadline deadline);

  // Writes the guest's dirty pages to its disks, and checkpoints the journals of its volumes.
  void sync(Deadline deadline);

  // The last call before a template's snapshot: syncs, forgets finished processes, and waits until
  // the agent has closed all its streams, this one too, and the guest has come to rest.
  void settle(Deadline deadline);

  // Does nothing if the slot is already mounted in this way.
  void mount(const SlotMount& volume, Deadline deadline);

  // Unmounts, also while files are open, and frees the slot. Does nothing if it is free already.
  void unmount(uint32_t slot, Deadline deadline);

  // As unmount(), but writes nothing: for a disk that is gone, or that has changed since the
  // guest's memory was saved.
  void abandon(uint32_t slot, Deadline deadline);

  // Turns the stream into a TCP connection to 127.0.0.1, or else ::1, in the guest. The connection
  // passes on a half-close. Throws kUnavailable if nothing listens on the port.
  Fd connect_to_port(uint16_t port, Deadline deadline) &&;

  // Gives up the stream, so that AgentConnections::add() can keep it for other calls.
  Fd release() &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hutch
