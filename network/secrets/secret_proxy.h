#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/fair_pool.h"
#include "network/relay_pool.h"
#include "network/secrets/interception.h"

namespace hutch::network {

// Stands between guests and their secrets' hosts. Use it only on the hub's loop, which it never
// keeps waiting.
class SecretProxy {
 public:
  static constexpr size_t kConnectionsPerSandbox = 128;

  // Whether an interception may go on under new settings: its secrets and roots must be the same.
  static bool survives_change(const Settings& old, const Settings& settings);

  SecretProxy(const SecretStore& store, Authority& authority)
      : store_(store), authority_(authority) {}

  // Finds out whether one of the sandbox's secrets is for this host, which takes reading them from
  // the disk. `on_answer` is called on another thread, with a failure if one cannot be read.
  using OnAnswer = std::function<void(bool is_wanted, const Refusal& failure)>;
  void ask_if_wanted(std::shared_ptr<const Profile> profile, std::string name, uint16_t port,
                     OnAnswer on_answer);

  // `sandbox` is any name that no other sandbox has. Throws kLimitExceeded or kBusy.
  RelayPool::Handle start(Interception interception, const std::string& sandbox);

 private:
  const SecretStore& store_;
  Authority& authority_;
  FairPool readers_{4};
  RelayPool relays_{kConnectionsPerSandbox, "to secrets' hosts"};
};

}  // namespace hutch::network
