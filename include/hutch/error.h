#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace hutch {

// What kind of thing went wrong. The names from error_code_name() are what the API, the agent
// and the monitor put on the wire, so a name never changes.
enum class ErrorCode {
  kInternal,
  kInvalidArgument,
  kLimitExceeded,
  kUnsupported,
  kConflict,
  kCancelled,
  kTimeout,
  kUnavailable,
  kDisconnected,
  kMalformedData,
  kUnauthorized,
  kNotFound,
  kAlreadyExists,
  kFileNotFound,
  kIsDirectory,
  kNotDirectory,
  kDirectoryNotEmpty,
  kPermissionDenied,
  kNoSpace,
  kOutOfMemory,
  kProcessNotFound,
  kSandboxNotFound,
  kSandboxStopped,
  kSandboxCrashed,
  kGuestUnresponsive,
  kImageNotFound,
  kBootFailed,
  kSnapshotNotFound,
  kSnapshotDamaged,
  kCpuMismatch,
  kVolumeNotFound,
  kVolumeInUse,
  kSpendingCapReached,
  kHostFull,
  // These two say that nothing was done, and that the same call may work in a moment.
  kTooManyRequests,
  kBusy,
  kQuotaExceeded,
};

// For example "sandbox_not_found".
std::string_view error_code_name(ErrorCode code);
std::optional<ErrorCode> parse_error_code(std::string_view name);

// The exception that every failure of Hutch's is reported by. Its message is written for the user.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace hutch
