#include "api/call.h"
#include "api/routes.h"
#include "base/fail.h"
#include "base/text.h"
#include "service/fleet/previews.h"

// The two ways to reach a guest's port: a preview, and a raw TCP connection.

namespace hutch::api {

namespace {

uint16_t port_parameter(const Call& call) {
  const std::string& text = call.parameter("port");
  const uint16_t port = parse_integer<uint16_t>(text).value_or(0);
  if (port == 0) {
    fail(ErrorCode::kInvalidArgument, "a port is a number from 1 to 65535, not {}",
         quote(text.substr(0, 100)));
  }
  return port;
}

Json preview_json(const PreviewSite& site, const Preview& preview) {
  return Json::Object{{"port", preview.port},
                      {"public", preview.is_public},
                      {"url", site.origin_of(preview.label) + "/"}};
}

void create_preview(Call& call) {
  const ManagedSandbox& managed = call.managed();
  const PreviewSite& site = call.service().preview_site();
  const Input input = call.body({"port", "public"});
  const std::optional<int64_t> port = input.integer("port", 1, UINT16_MAX);
  if (!port) {
    input.refuse("port", "is required");
  }
  const bool is_public = input.flag("public").value_or(false);
  if (is_public) {
    call.require_tenant("open a public preview");
  }
  call.reply(preview_json(
      site, call.fleet().previews().open(managed, static_cast<uint16_t>(*port), is_public)));
}

void list_previews(Call& call) {
  Json::Array previews;
  for (const Preview& preview : call.fleet().previews().list(call.managed())) {
    previews.push_back(preview_json(call.service().preview_site(), preview));
  }
  call.reply(Json::Object{{"previews", std::move(previews)}});
}

void revoke_preview(Call& call) {
  call.fleet().previews().revoke(call.managed(), port_parameter(call));
  call.reply_empty();
}

void connect_to_port(Call& call) {
  Sandbox& sandbox = call.sandbox();
  const uint16_t port = port_parameter(call);
  if (!call.exchange().request().headers.lists("Upgrade", "tcp")) {
    fail(ErrorCode::kInvalidArgument,
         R"(this route needs the headers "Connection: Upgrade" and "Upgrade: tcp")");
  }
  Sandbox::Connection connection = sandbox.connect_to_port(port, call.stop_token());
  http::Stream guest(std::move(connection.socket));
  http::Stream& client =
      call.exchange().take_over({101, {{"Connection", "Upgrade"}, {"Upgrade", "tcp"}}});
  http::relay(client, guest, call.stop_token());
}

}  // namespace

Routes port_routes() {
  return {
      {"POST", "/v1/sandboxes/{id}/previews", create_preview},
      {"GET", "/v1/sandboxes/{id}/previews", list_previews, Access::kWriter},
      {"DELETE", "/v1/sandboxes/{id}/previews/{port}", revoke_preview},
      {"GET", "/v1/sandboxes/{id}/ports/{port}", connect_to_port, Access::kWriter},
  };
}

}  // namespace hutch::api
