#include "hutch/error.h"

#include <array>

namespace hutch {
namespace {

struct NamedCode {
  ErrorCode code;
  std::string_view name;
};

constexpr auto kNamedCodes = std::to_array<NamedCode>({
    {ErrorCode::kInternal, "internal"},
    {ErrorCode::kInvalidArgument, "invalid_argument"},
    {ErrorCode::kLimitExceeded, "limit_exceeded"},
    {ErrorCode::kUnsupported, "unsupported"},
    {ErrorCode::kConflict, "conflict"},
    {ErrorCode::kCancelled, "cancelled"},
    {ErrorCode::kTimeout, "timeout"},
    {ErrorCode::kUnavailable, "unavailable"},
    {ErrorCode::kDisconnected, "disconnected"},
    {ErrorCode::kMalformedData, "malformed_data"},
    {ErrorCode::kUnauthorized, "unauthorized"},
    {ErrorCode::kNotFound, "not_found"},
    {ErrorCode::kAlreadyExists, "already_exists"},
    {ErrorCode::kFileNotFound, "file_not_found"},
    {ErrorCode::kIsDirectory, "is_directory"},
    {ErrorCode::kNotDirectory, "not_directory"},
    {ErrorCode::kDirectoryNotEmpty, "directory_not_empty"},
    {ErrorCode::kPermissionDenied, "permission_denied"},
    {ErrorCode::kNoSpace, "no_space"},
    {ErrorCode::kOutOfMemory, "out_of_memory"},
    {ErrorCode::kProcessNotFound, "process_not_found"},
    {ErrorCode::kSandboxNotFound, "sandbox_not_found"},
    {ErrorCode::kSandboxStopped, "sandbox_stopped"},
    {ErrorCode::kSandboxCrashed, "sandbox_crashed"},
    {ErrorCode::kGuestUnresponsive, "guest_unresponsive"},
    {ErrorCode::kImageNotFound, "image_not_found"},
    {ErrorCode::kBootFailed, "boot_failed"},
    {ErrorCode::kSnapshotNotFound, "snapshot_not_found"},
    {ErrorCode::kSnapshotDamaged, "snapshot_damaged"},
    {ErrorCode::kCpuMismatch, "cpu_mismatch"},
    {ErrorCode::kVolumeNotFound, "volume_not_found"},
    {ErrorCode::kVolumeInUse, "volume_in_use"},
    {ErrorCode::kSpendingCapReached, "spending_cap_reached"},
    {ErrorCode::kHostFull, "host_full"},
    {ErrorCode::kTooManyRequests, "too_many_requests"},
    {ErrorCode::kBusy, "busy"},
    {ErrorCode::kQuotaExceeded, "quota_exceeded"},
});

}  // namespace

std::string_view error_code_name(ErrorCode code) {
  for (const NamedCode& entry : kNamedCodes) {
    if (entry.code == code) {
      return entry.name;
    }
  }
  return "internal";
}

std::optional<ErrorCode> parse_error_code(std::string_view name) {
  for (const NamedCode& entry : kNamedCodes) {
    if (entry.name == name) {
      return entry.code;
    }
  }
  return std::nullopt;
}

}  // namespace hutch
