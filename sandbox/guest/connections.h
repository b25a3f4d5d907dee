#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "hutch/fd.h"
#include "hutch/sandbox_types.h"
#include "sandbox/guest/link.h"

namespace hutch {

// How long the host waits for an agent. The defaults allow for an emulated guest on a busy host.
struct AgentTimeouts {
  // After this much silence on all streams, a waiting call sends a Ping.
  std::chrono::milliseconds ping_after = std::chrono::seconds(15);

  // For the Pong. A call tries a second stream before it gives up.
  std::chrono::milliseconds pong = std::chrono::seconds(45);

  // For one step of a file operation, and for a process to end once it has been killed.
  std::chrono::milliseconds reply = std::chrono::minutes(10);

  // For the agent to close the stream of a call that the host has given up.
  std::chrono::milliseconds hang_up = std::chrono::seconds(2);
};

// The link to one sandbox's agent, and a pool of idle streams for the next calls. Safe from many
// threads.
class AgentConnections {
 public:
  explicit AgentConnections(std::shared_ptr<GuestLink> link, AgentTimeouts timeouts = {})
      : link_(std::move(link)), timeouts_(timeouts) {}

  GuestLink& link() const { return *link_; }
  const AgentTimeouts& timeouts() const { return timeouts_; }

  // Counts the frames from the agent, over all calls.
  void note_frame() { ++frames_; }
  uint64_t frames() const { return frames_; }

  // Adds a stream that has no call in flight to the pool.
  void add(Fd stream);

  // An idle stream that is still open, if there is one.
  Fd take();

  // The agent's protocol version, if the guest's start gave it. Otherwise 0.
  void set_version(uint32_t version) { version_ = version; }
  uint32_t version() const { return version_; }

  // Closes the idle streams and forgets the version, as when the monitor has ended.
  void clear();

  // These call SandboxHooks::on_command and on_file_change.
  void set_hooks(const SandboxHooks& hooks);
  void note_command(const Command& command);
  void note_file_change(std::string_view action, const std::string& path);

 private:
  std::shared_ptr<GuestLink> link_;
  AgentTimeouts timeouts_;
  std::atomic<uint64_t> frames_ = 0;
  std::atomic<uint32_t> version_ = 0;
  // Guards `idle_`. No other lock is taken under it.
  std::mutex mutex_;
  std::vector<Fd> idle_;
  // Guards the hooks, and is held while one runs.
  std::mutex hooks_mutex_;
  decltype(SandboxHooks::on_command) on_command_;
  decltype(SandboxHooks::on_file_change) on_file_change_;
};

}  // namespace hutch
