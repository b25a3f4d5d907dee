#include "base/fail.h"

#include <system_error>

namespace hutch {

ErrorCode error_code_of_errno(int error_number) {
  switch (error_number) {
    case ENOENT:
      return ErrorCode::kFileNotFound;
    case EEXIST:
      return ErrorCode::kAlreadyExists;
    case EISDIR:
      return ErrorCode::kIsDirectory;
    case ENOTDIR:
      return ErrorCode::kNotDirectory;
    case ENOTEMPTY:
      return ErrorCode::kDirectoryNotEmpty;
    case EACCES:
    case EPERM:
    case EROFS:
      return ErrorCode::kPermissionDenied;
    case ENOSPC:
    case EDQUOT:
      return ErrorCode::kNoSpace;
    case ENOMEM:
      return ErrorCode::kOutOfMemory;
    case ENAMETOOLONG:
    case E2BIG:
    case EFBIG:
    case ELOOP:
    case EMFILE:
      return ErrorCode::kLimitExceeded;
    case EPIPE:
    case ECONNRESET:
    case ECONNREFUSED:
      return ErrorCode::kDisconnected;
    case ETIMEDOUT:
      return ErrorCode::kTimeout;
    default:
      return ErrorCode::kInternal;
  }
}

void fail_on_host(std::string_view cause, std::string_view remedy) {
  fail(ErrorCode::kUnsupported, "{}. {}", cause, remedy);
}

void fail_errno(int error_number, std::string_view action) {
  fail(error_code_of_errno(error_number), "cannot {}: {}", action,
       std::generic_category().message(error_number));
}

}  // namespace hutch
