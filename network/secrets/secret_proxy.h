#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <stop_token>
#include <thread>

#include "network/secrets/interception.h"

namespace hutch::network {

// Runs each interception on a thread of its own, up to a limit. It has no lock: use it only on the
// hub's loop.
class SecretProxy {
 public:
  // Ends an interception when it is destroyed, without waiting for it.
  class Handle {
   public:
    Handle(std::stop_source stop, std::shared_ptr<const Profile> profile)
        : stop_(std::move(stop)), profile_(std::move(profile)) {}
    Handle(Handle&&) = default;
    ~Handle() { stop_.request_stop(); }

    // Whether the interception may go on under new settings: its secrets and roots must be the
    // same.
    bool is_valid_under(const Settings& settings) const;

   private:
    std::stop_source stop_;
    std::shared_ptr<const Profile> profile_;
  };

  SecretProxy(const SecretStore& store, Authority& authority)
      : store_(store), authority_(authority) {}

  // Whether one of the sandbox's secrets is for this host.
  bool is_wanted(const Settings& settings, const std::string& name, uint16_t port) const;

  // Throws kLimitExceeded.
  Handle start(Interception interception);

 private:
  struct Worker {
    // Identifies the sandbox, for its limit: each has one DenialLog.
    std::shared_ptr<DenialLog> sandbox;
    std::atomic<bool> is_done = false;
    std::jthread thread;
  };

  const SecretStore& store_;
  Authority& authority_;
  std::list<Worker> workers_;
};

}  // namespace hutch::network
