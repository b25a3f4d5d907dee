#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "base/fair_share.h"
#include "base/thread_pool.h"
#include "network/http_relay.h"

namespace hutch::network {

// Runs each interception on a thread of its own, up to a limit of which each tenant has a fair
// share. Use it only on the hub's loop, which it never keeps waiting.
class RelayPool {
 public:
  static constexpr size_t kConnections = 4096;

  // Returns when the connection has ended, or on `stop`. It must not throw.
  using Serve = std::function<void(Interception interception, const std::stop_token& stop)>;

  // Ends an interception when it is destroyed, without waiting for it.
  class Handle {
   public:
    Handle() = default;
    Handle(Handle&&) = default;
    ~Handle() { stop_.request_stop(); }

    void note_half_close() { half_closed_.request_stop(); }

   private:
    friend RelayPool;
    std::stop_source stop_;
    std::stop_source half_closed_;
  };

  // `kind` completes "connections ..." in errors.
  RelayPool(size_t per_sandbox, std::string kind)
      : per_sandbox_(per_sandbox), kind_(std::move(kind)) {}

  // `sandbox` is any name that no other sandbox has. Throws kLimitExceeded or kBusy.
  Handle start(Interception interception, const std::string& sandbox, Serve serve);

 private:
  const size_t per_sandbox_;
  const std::string kind_;
  FairShare connections_{kConnections};
  ThreadPool threads_;
};

}  // namespace hutch::network
