#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "service/oci/layer_file.h"

// The structures of an uncompressed EROFS file system, as Linux's fs/erofs/erofs_fs.h defines them.
namespace hutch::oci {

// An inode's number, or nid, is its offset divided by this.
inline constexpr uint64_t kInodeSlotSize = 32;

// struct erofs_inode_extended. The compact kind has no room for a time.
struct ErofsInode {
  static constexpr uint16_t kPlain = 1;
  // The last block's worth of the contents follows the inode's attributes.
  static constexpr uint16_t kWithInlineTail = 1 | 2 << 1;

  uint16_t format = kPlain;
  uint16_t xattr_words = 0;
  uint16_t mode = 0;
  uint16_t reserved = 0;
  uint64_t size = 0;
  uint32_t first_block_or_device = 0;
  uint32_t serial_number = 0;
  uint32_t uid = 0;
  uint32_t gid = 0;
  int64_t modified_seconds = 0;
  uint32_t modified_nanoseconds = 0;
  uint32_t links = 0;
  std::array<std::byte, 16> unused{};
};

// With all that the entry says, and `xattrs` from encode_xattrs().
ErofsInode inode_of(const Entry& entry, std::string_view xattrs);

// What follows the inode. Leaves out those that Linux cannot have, and the overlay's own.
std::string encode_xattrs(const Entry& entry);

struct FolderItem {
  std::string_view name;
  uint32_t mode = 0;
  uint64_t nid = 0;
};

// A folder's contents, from its items sorted by name. Their size does not depend on the nids.
std::string encode_folder(std::span<const FolderItem> items);

}  // namespace hutch::oci
