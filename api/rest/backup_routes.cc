#include "api/call.h"
#include "api/routes.h"
#include "service/fleet/backups.h"

namespace hutch::api {

namespace {

// A failure after the first byte breaks the answer off.
void take_backup(Call& call) {
  call.body({});
  http::BodyWriter* writer = nullptr;
  const auto send = [&](std::string_view bytes) {
    if (writer == nullptr) {
      call.exchange().set_timeout(http::kForever);
      writer = &call.begin("application/x-tar");
    }
    writer->write(bytes);
  };
  call.fleet().backups().take(send, call.stop_token());
  send({});
  writer->finish();
}

}  // namespace

Routes backup_routes() {
  return {{"POST", "/v1/backups", take_backup, Access::kAdministrator}};
}

}  // namespace hutch::api
