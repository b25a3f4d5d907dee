#pragma once

#include <deque>
#include <optional>
#include <thread>

#include "base/ticker.h"
#include "client/remote_sandbox.h"

namespace hutch::client {

// Renews a sandbox's lease while this object lives, and then stops the sandbox. If the program is
// killed first, the lease runs out and the service stops the sandbox.
class LeasedSandbox {
 public:
  // What to give as `leaseSeconds` when creating the sandbox.
  static constexpr std::chrono::seconds kTerm{30};

  explicit LeasedSandbox(RemoteSandbox sandbox);
  LeasedSandbox(const LeasedSandbox&) = delete;
  LeasedSandbox& operator=(const LeasedSandbox&) = delete;
  ~LeasedSandbox();

  const RemoteSandbox& get() const { return sandbox_; }

 private:
  void renew(const std::stop_token& stop) const;

  RemoteSandbox sandbox_;
  std::deque<std::jthread> attempts_;
  std::optional<Ticker> renewal_;
};

}  // namespace hutch::client
