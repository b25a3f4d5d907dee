#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "hutch/fd.h"
#include "sandbox/guest/link.h"

namespace hutch {

// How long the host bears with an agent. The defaults allow for an emulated guest on a busy host.
struct AgentTimeout {
  // After this much silence a waiting call asks for a sign of life.
  std::chrono::milliseconds ping_after = std::chrono::seconds(15);

  // For that sign. A call tries a second stream before it gives up.
  std::chrono::milliseconds pong = std::chrono::seconds(45);

  // For one step of a file operation, and for a process to end once it has been killed.
  std::chrono::milliseconds reply = std::chrono::minutes(10);

  // For the agent to take in that an unfinished call is given up.
  std::chrono::milliseconds hang_up = std::chrono::seconds(2);
};

// The way to one sandbox's agent, and the idle streams that the next calls can use.
class AgentConnections {
 public:
  explicit AgentConnections(std::shared_ptr<GuestLink> link, AgentTimeout patience = {})
      : link_(std::move(link)), patience_(patience) {}

  GuestLink& link() const { return *link_; }
  const AgentTimeout& patience() const { return patience_; }

  // Keeps a stream that is between calls.
  void add(Fd stream);

  // An idle stream that is still open, if there is one.
  Fd take();

  // Closes the idle streams, as when the monitor has ended.
  void clear();

 private:
  std::shared_ptr<GuestLink> link_;
  AgentTimeout patience_;
  std::mutex mutex_;
  std::vector<Fd> idle_;
};

}  // namespace hutch
