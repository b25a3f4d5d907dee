#include "network/secrets/secret_proxy.h"

#include <algorithm>

#include "base/fail.h"

namespace hutch::network {

bool SecretProxy::Handle::is_valid_under(const Settings& settings) const {
  const Settings& old = profile_->settings();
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

SecretProxy::Handle SecretProxy::start(Interception interception, const std::string& sandbox) {
  const FairShare::Holder holder{interception.profile->settings().secret_scope, sandbox};
  if (connections_.held(holder) >= kConnectionsPerSandbox) {
    fail(ErrorCode::kLimitExceeded, "a sandbox has at most {} connections to its secrets' hosts",
         kConnectionsPerSandbox);
  }
  const auto claim = std::make_shared<FairShare::Claim>(connections_.try_claim(holder));
  if (!*claim) {
    fail(ErrorCode::kLimitExceeded,
         "the sandbox has its share of the {} connections that all may have to secrets' hosts",
         kConnections);
  }
  Handle handle(interception.profile);
  interception.half_closed = handle.half_closed_.get_token();
  threads_.run([this, claim, stop = handle.stop_.get_token(),
                work = std::make_shared<Interception>(std::move(interception))] {
    serve_interception(std::move(*work), store_, authority_, stop);
  });
  return handle;
}

}  // namespace hutch::network
