#include "api/call.h"
#include "api/format.h"
#include "api/gate.h"
#include "api/routes.h"

namespace hutch::api {

namespace {

void create_ticket(Call& call) {
  call.body({});
  Service& service = call.service();
  if (call.is_local()) {
    service.open_console_socket();
  }
  call.reply(
      Json::Object{{"ticket", service.sign_ins().issue(SignIns::Kind::kTicket, call.key())},
                   {"url", text_or_null(call.is_local() ? service.options().console_url : "")}},
      201);
}

void sign_in(Call& call) {
  call.body({});
  const std::string token = call.service().sign_ins().issue(SignIns::Kind::kSession, call.key());
  call.reply(Json::Object{{"token", token}}, 201);
}

void sign_out(Call& call) {
  call.service().sign_ins().end(bearer_token(call.exchange().request()));
  call.reply_empty();
}

}  // namespace

Routes sign_in_routes() {
  return {
      {"POST", "/v1/console/tickets", create_ticket, Access::kSignIn},
      {"POST", "/v1/console/session", sign_in, Access::kSignIn},
      {"DELETE", "/v1/console/session", sign_out, Access::kSignIn},
  };
}

}  // namespace hutch::api
