#include <algorithm>

#include "api/call.h"
#include "api/rest/network_json.h"
#include "api/routes.h"
#include "network/changes.h"

namespace hutch::api {

namespace {

void get_network(Call& call) {
  call.reply(network_json(call.sandbox().network()));
}

// When the administrator changes a tenant's sandbox (`is_granting`), the rules and the tunnel that
// it sets may reach closed addresses. Each such grant lasts until the tenant changes that setting.
void apply_changes(const Input& input, bool is_granting, network::Settings& settings) {
  const std::string old_tunnel = settings.wireguard;
  read_network(input, settings);
  network::Grants& granted = settings.granted;
  if (is_granting && input.has("allow")) {
    granted.rules = network::grantable_rules(settings);
  }
  network::drop_unused_grants(settings);
  granted.tunnel = (is_granting && input.has("wireguard")) ||
                   (granted.tunnel && settings.wireguard == old_tunnel);
}

void update_network(Call& call) {
  ManagedSandbox& managed = call.managed();
  const Input input = call.body(network_fields());
  const bool is_granting = call.tenant().is_administrator() && !managed.tenant().is_administrator();
  managed.change_network(
      [&](network::Settings& settings) { apply_changes(input, is_granting, settings); });
  get_network(call);
}

void list_denials(Call& call) {
  const NetworkStatus status = call.sandbox().network();
  Json::Array denials;
  for (const network::Denial& denial : status.denials) {
    denials.push_back(denial_json(denial));
  }
  call.reply(Json::Object{{"denials", std::move(denials)}});
}

}  // namespace

Routes network_routes() {
  return {
      {"GET", "/v1/sandboxes/{id}/network", get_network},
      {"PATCH", "/v1/sandboxes/{id}/network", update_network, Access::kTenant},
      {"GET", "/v1/sandboxes/{id}/network/denials", list_denials},
  };
}

}  // namespace hutch::api
