#include "api/e2b/errors.h"

#include "api/problem.h"

namespace hutch::api::e2b {
namespace {

struct ConnectCode {
  const char* name;
  int status;
};

// See "Error Codes" in the Connect protocol's reference.
ConnectCode connect_code_of(ErrorCode code) {
  using enum ErrorCode;
  switch (code) {
    case kInvalidArgument:
    case kLimitExceeded:
    case kIsDirectory:
    case kNotDirectory:
      return {"invalid_argument", 400};
    case kUnauthorized:
      return {"unauthenticated", 401};
    case kPermissionDenied:
      return {"permission_denied", 403};
    case kNotFound:
    case kFileNotFound:
    case kProcessNotFound:
      return {"not_found", 404};
    case kAlreadyExists:
      return {"already_exists", 409};
    case kConflict:
    case kDirectoryNotEmpty:
      return {"failed_precondition", 400};
    case kQuotaExceeded:
      return {"resource_exhausted", 429};
    case kUnsupported:
      return {"unimplemented", 501};
    case kTimeout:
      return {"deadline_exceeded", 504};
    default:
      break;
  }
  switch (status_of(code)) {
    case 429:
      return {"resource_exhausted", 429};
    case 503:
      return {"unavailable", 503};
    default:
      return {"internal", 500};
  }
}

http::Reply json_reply(int status, const http::Json& body) {
  return {{status, {{"Content-Type", "application/json"}}}, body.dump()};
}

}  // namespace

http::Reply plain_error(int status, std::string_view message) {
  return json_reply(status, http::Json::Object{{"code", status}, {"message", message}});
}

http::Reply plain_error(const Error& error) {
  using enum ErrorCode;
  switch (error.code()) {
    case kSandboxStopped:
      return plain_error(404, error.what());
    case kIsDirectory:
    case kNotDirectory:
      return plain_error(400, error.what());
    case kQuotaExceeded:
      return plain_error(429, error.what());
    default:
      break;
  }
  // To the SDKs, 409 means "paused already". They also repeat a call that gets 502 or 504.
  const int status = status_of(error.code());
  return plain_error(status == 409                    ? 400
                     : status == 502 || status == 504 ? 500
                                                      : status,
                     error.what());
}

http::Reply sandbox_is_gone() {
  return plain_error(502, "The sandbox was not found: it has ended, or is paused");
}

http::Json connect_error_json(const Error& error) {
  return http::Json::Object{{"code", connect_code_of(error.code()).name},
                            {"message", error.what()}};
}

http::Reply connect_error(const Error& error) {
  return json_reply(connect_code_of(error.code()).status, connect_error_json(error));
}

}  // namespace hutch::api::e2b
