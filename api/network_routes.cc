#include "api/call.h"
#include "api/network_json.h"
#include "api/routes.h"

namespace hutch::api {

namespace {

void get(Call& call) {
  call.reply(network_json(call.sandbox().network()));
}

void update(Call& call) {
  Sandbox& sandbox = call.sandbox();
  const Input input = call.body(network_fields());
  sandbox.change_network([&](network::Settings& settings) { read_network(input, settings); });
  get(call);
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
      {"GET", "/v1/sandboxes/{id}/network", get},
      {"PATCH", "/v1/sandboxes/{id}/network", update},
      {"GET", "/v1/sandboxes/{id}/network/denials", list_denials},
  };
}

}  // namespace hutch::api
