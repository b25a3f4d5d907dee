#include "sandbox/lifecycle/network.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "http/json.h"
#include "network/changes.h"
#include "network/hub.h"
#include "sandbox/home_impl.h"

namespace hutch {
namespace {

constexpr std::string_view kPurpose = "a sandbox's WireGuard file";

// Applies a request to a snapshot's settings. A field that the request leaves at its default keeps
// the saved value, and the deny rules of both apply.
network::Settings merge_settings(network::Settings saved, const network::Settings& asked) {
  const bool has_other_tenant =
      !saved.secret_scope.empty() && saved.secret_scope != asked.secret_scope;
  if (has_other_tenant && (!saved.allow.empty() || !saved.wireguard.empty())) {
    fail(ErrorCode::kConflict,
         "the snapshot has a network policy of {}'s, whose rules could open more for another "
         "tenant: give the sandbox a network mode",
         quote(saved.secret_scope));
  }
  const network::Settings usual;
  const auto take_if_given = [&](auto field) {
    saved.*field = asked.*field == usual.*field ? saved.*field : asked.*field;
  };
  take_if_given(&network::Settings::max_connections);
  take_if_given(&network::Settings::bytes_per_second);
  take_if_given(&network::Settings::ca_roots);
  take_if_given(&network::Settings::wireguard);
  saved.granted.tunnel = saved.granted.tunnel && asked.wireguard.empty();
  std::ranges::copy_if(asked.deny, std::back_inserter(saved.deny), [&](const std::string& rule) {
    return std::ranges::count(saved.deny, rule) == 0;
  });
  saved.secrets = asked.secrets;
  saved.secret_scope = asked.secret_scope;
  return saved;
}

}  // namespace

void check_network(Home& home, const network::Settings& settings, const network::Settings& before) {
  network::check_tenants_change(home.impl().hub(), network::Profile(settings), before);
  for (const std::string& key : settings.secrets) {
    if (std::ranges::count(before.secrets, key) == 0) {
      home.impl().hub().secrets().require(settings.secret_scope, key);
      // Make the root certificate now. The guest will need it, and by then a failure could no
      // longer refuse the change.
      home.impl().hub().authority().certificate();
    }
  }
}

std::optional<network::Settings> choose_network(Home& home, const SandboxOptions& options,
                                                const Manifest& origin) {
  if (!options.network) {
    return std::nullopt;
  }
  network::Settings chosen = *options.network;
  network::Settings saved;
  const bool gives_policy = options.replaces_snapshot_network ||
                            chosen.mode != network::Mode::kPublic || !chosen.allow.empty();
  if (origin.records_network && !gives_policy) {
    if (!origin.network && chosen == network::Settings{.secret_scope = chosen.secret_scope}) {
      return std::nullopt;
    }
    saved =
        unsealed(home, origin.network.value_or(network::Settings{.mode = network::Mode::kNone}));
    saved.secrets.clear();
    chosen = merge_settings(saved, chosen);
  }
  check_network(home, chosen, saved);
  return sealed(home, chosen);
}

network::Settings sealed(Home& home, network::Settings settings) {
  if (!settings.wireguard.empty()) {
    settings.wireguard =
        http::to_base64(home.impl().hub().vault().seal(settings.wireguard, kPurpose));
  }
  return settings;
}

network::Settings unsealed(Home& home, network::Settings settings) {
  if (!settings.wireguard.empty()) {
    settings.wireguard =
        home.impl().hub().vault().unseal(http::from_base64(settings.wireguard), kPurpose);
  }
  return settings;
}

}  // namespace hutch
