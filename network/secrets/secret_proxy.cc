#include "network/secrets/secret_proxy.h"

#include "base/fail.h"

namespace hutch::network {

bool SecretProxy::survives_change(const Settings& old, const Settings& settings) {
  return settings.secrets == old.secrets && settings.secret_scope == old.secret_scope &&
         settings.ca_roots == old.ca_roots;
}

void SecretProxy::ask_if_wanted(std::shared_ptr<const Profile> profile, std::string name,
                                uint16_t port, OnAnswer on_answer) {
  const std::string tenant = profile->settings().secret_scope;
  readers_.run(tenant, [this, profile = std::move(profile), name = std::move(name), port,
                        on_answer = std::move(on_answer)] {
    try {
      on_answer(!store_.find_for(profile->settings(), name, port).empty(), std::nullopt);
    } catch (const Error& error) {
      on_answer(false, error.what());
    }
  });
}

RelayPool::Handle SecretProxy::start(Interception interception, const std::string& sandbox) {
  return relays_.start(std::move(interception), sandbox,
                       [this](Interception work, const std::stop_token& stop) {
                         serve_interception(std::move(work), store_, authority_, stop);
                       });
}

}  // namespace hutch::network
