#include "api/problem.h"

namespace hutch::api {

Error to_error(const std::exception& exception) {
  const auto* const error = dynamic_cast<const Error*>(&exception);
  return error != nullptr ? *error : Error(ErrorCode::kInternal, exception.what());
}

int status_of(ErrorCode code) {
  using enum ErrorCode;
  switch (code) {
    case kInvalidArgument:
    case kLimitExceeded:
    case kUnsupported:
      return 400;
    case kUnauthorized:
      return 401;
    case kSpendingCapReached:
      return 402;
    case kPermissionDenied:
    case kQuotaExceeded:
      return 403;
    case kNotFound:
    case kFileNotFound:
    case kProcessNotFound:
    case kSandboxNotFound:
    case kImageNotFound:
    case kSnapshotNotFound:
    case kVolumeNotFound:
      return 404;
    case kConflict:
    case kAlreadyExists:
    case kIsDirectory:
    case kNotDirectory:
    case kDirectoryNotEmpty:
    case kSandboxCrashed:
    case kSnapshotDamaged:
    case kCpuMismatch:
    case kVolumeInUse:
      return 409;
    case kSandboxStopped:
      return 410;
    case kTooManyRequests:
      return 429;
    case kDisconnected:
    case kMalformedData:
      return 502;
    case kBusy:
    case kCancelled:
    case kUnavailable:
    case kOutOfMemory:
    case kHostFull:
      return 503;
    case kTimeout:
    case kGuestUnresponsive:
      return 504;
    case kNoSpace:
      return 507;
    default:
      return 500;
  }
}

http::Json problem_json(const Error& error, int status) {
  return http::Json::Object{{"title", http::reason_phrase(status)},
                            {"status", status},
                            {"code", error_code_name(error.code())},
                            {"detail", error.what()}};
}

http::Reply problem_reply(const Error& error, int status) {
  http::Reply reply{.head = {status, {{"Content-Type", "application/problem+json"}}},
                    .body = problem_json(error, status).dump() + "\n"};
  if (status == 401) {
    reply.head.headers.add("WWW-Authenticate", "Bearer");
  }
  // Clients repeat any call that gets this header, so it goes only with errors that changed
  // nothing.
  if (error.code() == ErrorCode::kTooManyRequests || error.code() == ErrorCode::kBusy) {
    reply.head.headers.add("Retry-After", "1");
  }
  return reply;
}

}  // namespace hutch::api
