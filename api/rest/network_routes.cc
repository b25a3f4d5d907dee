#include <algorithm>

#include "api/rest/call.h"
#include "api/rest/network_json.h"
#include "api/rest/routes.h"
#include "network/changes.h"

namespace hutch::api {

namespace {

void get_network(Call& call) {
  call.reply(network_json(call.sandbox().network()));
}

// A grant lasts for as long as the tenant keeps what the administrator set.
void change(const Input& input, bool grants, network::Settings& settings) {
  const std::string old_tunnel = settings.wireguard;
  read_network(input, settings);
  network::Grants& granted = settings.granted;
  if (grants && input.has("allow")) {
    granted.rules = network::grantable_rules(settings);
  }
  std::erase_if(granted.rules, [&](const std::string& rule) {
    return std::ranges::count(settings.allow, rule) == 0;
  });
  granted.tunnel =
      (grants && input.has("wireguard")) || (granted.tunnel && settings.wireguard == old_tunnel);
}

void update_network(Call& call) {
  Sandbox& sandbox = call.sandbox();
  const Input input = call.body(network_fields());
  const bool grants =
      call.tenant().is_administrator() && !call.managed().tenant().is_administrator();
  sandbox.change_network([&](network::Settings& settings) { change(input, grants, settings); });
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
      {"PATCH", "/v1/sandboxes/{id}/network", update_network},
      {"GET", "/v1/sandboxes/{id}/network/denials", list_denials},
  };
}

}  // namespace hutch::api
