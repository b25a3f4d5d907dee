#include "api/call.h"
#include "api/routes.h"
#include "base/fail.h"
#include "base/io.h"
#include "sandbox/images.h"

namespace hutch::api {

namespace {

void put_image(Call& call) {
  add_image(call.fleet().home(), call.parameter("image"), [&](int file) {
    uint64_t size = 0;
    call.stream_body([&](std::string_view piece) {
      size += piece.size();
      if (std::max(size, call.exchange().body().length().value_or(0)) > kMaxImageSize) {
        fail(ErrorCode::kLimitExceeded, "an image has at most {}", format_size(kMaxImageSize));
      }
      write_all(file, to_bytes(piece));
      return true;
    });
  });
  call.reply_empty();
}

void delete_image(Call& call) {
  remove_image(call.fleet().home(), call.parameter("image"));
  call.reply_empty();
}

}  // namespace

Routes image_routes() {
  return {
      {"PUT", "/v1/images/{image}", put_image, Access::kAdministrator},
      {"DELETE", "/v1/images/{image}", delete_image, Access::kAdministrator},
  };
}

}  // namespace hutch::api
