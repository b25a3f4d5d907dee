#pragma once

namespace hutch {

// An EROFS image can be mapped into a guest only if it is uncompressed and has no data inline in
// its inodes. No field of the superblock says that of a whole image, so Hutch gives this UUID to
// those that it makes so. The scripts in images/ have it too.
inline constexpr const char* kMappableImageUuid = "68757463-6800-4000-8000-000000000002";

bool is_erofs(int file);
bool is_mappable_erofs(int file);

}  // namespace hutch
