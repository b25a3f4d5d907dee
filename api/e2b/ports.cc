#include "api/e2b/ports.h"

#include <fmt/format.h>

#include "api/e2b/errors.h"
#include "api/e2b/sandboxes.h"
#include "api/e2b/tokens.h"
#include "api/previews/proxy.h"
#include "base/text.h"
#include "service/fleet/previews.h"

namespace hutch::api::e2b {
namespace {

void serve_visitor(Service& service, const PreviewSite& site, http::Exchange& exchange,
                   const PreviewRequest& routed) {
  const auto refuse = [&](const http::Reply& reply) { exchange.respond(reply.head, reply.body); };
  ManagedSandbox& managed = *routed.managed;
  managed.end_lease_if_due();
  const SandboxView view(managed.info());
  if (!is_e2b_sandbox(view.info()) || !view.is_reachable()) {
    refuse(sandbox_is_gone());
    return;
  }
  const http::Headers& given = exchange.request().headers;
  if (!view.has_public_ports()) {
    const auto bearer = read_token(service.fleet().keys(), Purpose::kTraffic,
                                   given.find(kTrafficTokenHeader).value_or(""));
    if (!bearer || bearer->subject != managed.id()) {
      refuse(plain_error(403, fmt::format("this sandbox's ports need its token in the header {}",
                                          kTrafficTokenHeader)));
      return;
    }
  }
  const uint16_t port = routed.preview.port;
  const std::string origin =
      fmt::format("{}://{}", site.scheme(), to_lower(given.find("Host").value_or("")));
  try {
    pass_to_guest(exchange, routed, origin, [&](http::Headers& headers) {
      headers.remove(kTrafficTokenHeader);
      if (const std::optional<std::string> host = view.masked_host(port)) {
        headers.set("Host", *host);
      }
    });
  } catch (const Error& error) {
    if (exchange.answer_started()) {
      throw;
    }
    refuse(plain_error(502, fmt::format("The sandbox is running, but its port is not open: {} ({})",
                                        port, error_code_name(error.code()))));
  }
}

}  // namespace

http::Verdict admit_visitor(Service& service, const PreviewSite& site,
                            const std::string& sandbox_id, uint16_t port) {
  const auto managed = service.fleet().try_find(Tenant::administrator(), sandbox_id);
  if (!managed || managed->id() != sandbox_id) {
    return {.action = sandbox_is_gone(), .delay = service.limits().delay_refusal({})};
  }
  // A private port's address is no secret either.
  const PreviewRequest routed{
      managed, {.port = port, .is_public = true}, std::make_shared<std::stop_source>()};
  http::Handler handler = [&service, &site, routed,
                           permit = service.limits().admit(managed->tenant(), "preview requests")](
                              http::Exchange& exchange) {
    serve_visitor(service, site, exchange, routed);
  };
  return {std::move(handler), managed->tenant().name};
}

}  // namespace hutch::api::e2b
