#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "hutch/fd.h"
#include "hutch/network.h"

namespace hutch::network {

class EgressFilter;
class DenialLog;
class Hub;
class PendingReplies;
class Profile;

// One sandbox's egress gateway: its settings and counters and, while the guest runs, its link and
// connections. During a pause it holds only memory. The const methods are safe at any time from any
// thread. Call the others one at a time, and never on the hub's loop, which they wait for.
class Gateway {
 public:
  // Throws kInvalidArgument or kLimitExceeded for bad settings, naming the field and the line.
  Gateway(Hub& hub, Settings settings);
  Gateway(const Gateway&) = delete;
  Gateway& operator=(const Gateway&) = delete;
  ~Gateway();

  // Starts to serve a new link, in place of any other, and returns its TAP for the monitor.
  Fd connect();
  // Resets every connection, and lets the link go.
  void disconnect();

  // Checks the settings, calls `commit` to store them, and only then puts them in force, also for
  // open connections. If the check or `commit` throws, the old settings stay.
  void change(Settings settings, const std::function<void()>& commit = {});

  // For a fork, whose programs remember the addresses that its parent was given.
  void inherit_names(const Gateway& parent);

  // See SandboxHooks::on_denial. This is safe from any thread.
  void observe_denials(std::function<void(const Denial&)> observer);

  Settings settings() const;
  Traffic traffic() const;
  std::vector<Denial> denials() const;
  // Tells whether the guest awaits an answer. It may outlive the gateway.
  std::shared_ptr<const PendingReplies> pending_replies() const { return replies_; }

  // What the guest must be given: PEM certificates to trust, and KEY=VALUE entries for its
  // commands.
  std::string guest_roots() const;
  std::vector<std::string> guest_environment() const;

 private:
  class Session;

  std::shared_ptr<const Profile> profile() const;

  Hub& hub_;
  // Guards only the pointer `profile_`. No other lock is taken under it.
  mutable std::mutex profile_mutex_;
  std::shared_ptr<const Profile> profile_;
  std::shared_ptr<DenialLog> denials_;
  const std::shared_ptr<PendingReplies> replies_;
  std::atomic<uint64_t> bytes_sent_ = 0;
  std::atomic<uint64_t> bytes_received_ = 0;
  bool is_connected_ = false;

  // Used only on the hub's loop.
  std::unique_ptr<EgressFilter> filter_;
  std::unique_ptr<Session> session_;
};

}  // namespace hutch::network
