#include "api/call.h"
#include "api/format.h"
#include "api/gate.h"
#include "api/routes.h"
#include "base/fail.h"

namespace hutch::api {

namespace {

std::optional<SignIns::Kind> kind_of_token(Call& call) {
  const http::Request& request = call.exchange().request();
  return request.headers.find("Authorization") ? SignIns::kind_of(bearer_token(request))
                                               : std::nullopt;
}

// Neither a ticket nor a session may lead to another of its kind, or it need never end.
[[noreturn]] void refuse_renewal() {
  fail(ErrorCode::kPermissionDenied,
       "a ticket or a session cannot be renewed: use an API key, or run `hutch console`");
}

void create_ticket(Call& call) {
  call.body({});
  if (kind_of_token(call)) {
    refuse_renewal();
  }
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
  if (kind_of_token(call) == SignIns::Kind::kSession) {
    refuse_renewal();
  }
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
