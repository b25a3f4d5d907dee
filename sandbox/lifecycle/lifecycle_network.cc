// The part of Lifecycle that keeps a sandbox's gateway.

#include "base/fail.h"
#include "network/gateway.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/lifecycle.h"
#include "sandbox/lifecycle/network.h"
#include "sandbox/lifecycle/start.h"

namespace hutch {
namespace {

// A guest that has not taken its new set-up by then gets it at its next wake.
constexpr auto kSetUpTimeout = std::chrono::seconds(30);

}  // namespace

network::Gateway* Lifecycle::open_gateway(const Manifest& manifest) {
  if (const std::lock_guard lock(mutex_); gateway_ || !manifest.network) {
    return gateway_.get();
  }
  // Unsealing reads the key from the disk, which status() must not wait for.
  auto gateway =
      std::make_shared<network::Gateway>(home_->impl().hub(), unsealed(*home_, *manifest.network));
  const std::lock_guard lock(mutex_);
  if (!gateway_) {
    gateway_ = std::move(gateway);
    gateway_->observe_denials(hooks_.on_denial);
    activity_->watch(gateway_->pending_replies());
  }
  return gateway_.get();
}

network::Gateway& Lifecycle::require_gateway() {
  network::Gateway* const gateway = open_gateway(manifest());
  if (gateway == nullptr) {
    fail_unplugged();
  }
  return *gateway;
}

// The gateway's end of the link closed with the last supervisor, so an adopted monitor needs a new
// TAP device. The guest's connections have been reset.
void Lifecycle::reconnect(Monitor& monitor) {
  try {
    if (network::Gateway* const gateway = open_gateway(manifest_)) {
      monitor.attach_tap(gateway->connect());
    }
  } catch (const Error& error) {
    // Adopt the guest without a network rather than lose its work. A pause and a wake restore the
    // network.
    home_->options().log(LogLevel::kError, "network_not_restored",
                         {{"sandbox", id_}, {"error", error.what()}});
  }
}

void Lifecycle::disconnect() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<network::Gateway> gateway = gateway_;
  lock.unlock();
  if (gateway) {
    gateway->disconnect();
  }
}

network::Traffic Lifecycle::traffic() const {
  const std::lock_guard lock(mutex_);
  return gateway_ ? gateway_->traffic() : network::Traffic();
}

NetworkStatus Lifecycle::network() {
  const network::Gateway& gateway = require_gateway();
  return {gateway.settings(), gateway.traffic(), gateway.denials()};
}

void Lifecycle::change_network(const std::function<void(network::Settings&)>& edit,
                               const std::stop_token& stop) {
  const auto state_lock = take_turn(stop);
  end_run_if_crashed();
  network::Gateway& gateway = require_gateway();
  const network::Settings before = gateway.settings();
  network::Settings after = before;
  edit(after);
  check_network(*home_, after, before);

  Commit commit;
  gateway.change(after, [&] {
    const FileLock hold = home_->impl().store().hold();
    Manifest manifest = manifest_;
    manifest.network = sealed(*home_, after);
    commit = files_.update(manifest);
    set_manifest(std::move(manifest));
  });
  if (monitor_ && (after.secrets != before.secrets || after.ca_roots != before.ca_roots)) {
    try {
      GuestControl(monitor_->connect_to_agent())
          .prepare(describe_guest(folder_, manifest_, &gateway), Clock::now() + kSetUpTimeout);
    } catch (const Error& error) {
      home_->options().log(LogLevel::kWarning, "guest_not_updated",
                           {{"sandbox", id_}, {"error", error.what()}});
    }
  }
  commit.require_durable();
}

}  // namespace hutch
