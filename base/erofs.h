#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hutch {

// struct erofs_super_block, in Linux's fs/erofs/erofs_fs.h.
struct ErofsSuperblock {
  static constexpr uint64_t kOffset = 1024;
  static constexpr uint32_t kMagic = 0xe0f5e1e2;

  uint32_t magic = 0;
  uint32_t checksum = 0;
  uint32_t feature_compat = 0;
  uint8_t block_size_bits = 0;
  uint8_t extra_slots = 0;
  uint16_t root_nid = 0;
  uint64_t inodes = 0;
  std::array<std::byte, 12> build_time{};
  uint32_t blocks = 0;
  uint32_t first_inode_block = 0;
  uint32_t first_xattr_block = 0;
  std::array<uint8_t, 16> uuid{};
  std::array<std::byte, 64> rest{};
};

// An EROFS image can be mapped into a guest only if it is uncompressed and no regular file has data
// inline in its inode. No field of the superblock says that of a whole image, so Hutch gives this
// UUID to those that it makes so. The scripts in images/ have it too.
inline constexpr std::array<uint8_t, 16> kMappableImageUuid{
    0x68, 0x75, 0x74, 0x63, 0x68, 0x00, 0x40, 0x00, 0x80, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x02};

// All zeros if the file is too short for one.
ErofsSuperblock read_erofs_superblock(int file);

bool is_erofs(int file);
bool is_mappable_erofs(int file);

}  // namespace hutch
