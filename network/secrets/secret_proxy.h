#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "base/fair_pool.h"
#include "base/fair_share.h"
#include "base/thread_pool.h"
#include "network/secrets/interception.h"

namespace hutch::network {

// Runs each interception on a thread of its own, up to a limit of which each tenant has a fair
// share. Use it only on the hub's loop, which it never keeps waiting.
class SecretProxy {
 public:
  static constexpr size_t kConnections = 4096;
  static constexpr size_t kConnectionsPerSandbox = 128;

  // Ends an interception when it is destroyed, without waiting for it.
  class Handle {
   public:
    explicit Handle(std::shared_ptr<const Profile> profile) : profile_(std::move(profile)) {}
    Handle(Handle&&) = default;
    ~Handle() { stop_.request_stop(); }

    void note_half_close() { half_closed_.request_stop(); }
    // Whether the interception may go on under new settings: its secrets and roots must be the
    // same.
    bool is_valid_under(const Settings& settings) const;

   private:
    friend SecretProxy;
    std::stop_source stop_;
    std::stop_source half_closed_;
    std::shared_ptr<const Profile> profile_;
  };

  SecretProxy(const SecretStore& store, Authority& authority)
      : store_(store), authority_(authority) {}

  // Finds out whether one of the sandbox's secrets is for this host, which takes reading them from
  // the disk. `on_answer` is called on another thread, with a failure if one cannot be read.
  using OnAnswer = std::function<void(bool is_wanted, const Refusal& failure)>;
  void ask_if_wanted(std::shared_ptr<const Profile> profile, std::string name, uint16_t port,
                     OnAnswer on_answer);

  // `sandbox` is any name that no other sandbox has. Throws kLimitExceeded or kBusy.
  Handle start(Interception interception, const std::string& sandbox);

 private:
  const SecretStore& store_;
  Authority& authority_;
  FairShare connections_{kConnections};
  FairPool readers_{4};
  ThreadPool threads_;
};

}  // namespace hutch::network
