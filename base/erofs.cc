#include "base/erofs.h"

#include <array>
#include <string>

#include "base/file.h"
#include "base/io.h"
#include "base/text.h"

namespace hutch {
namespace {

// The start of struct erofs_super_block, in Linux's fs/erofs/erofs_fs.h.
struct Superblock {
  uint32_t magic = 0;
  std::array<std::byte, 44> unused{};
  std::array<std::byte, 16> uuid{};
};

Superblock read_superblock(int file) {
  constexpr uint64_t kOffset = 1024;
  Superblock superblock;
  if (file_size(file) >= kOffset + sizeof superblock) {
    read_at(file, kOffset, mutable_bytes_of(superblock));
  }
  return superblock;
}

}  // namespace

bool is_erofs(int file) {
  return read_superblock(file).magic == 0xe0f5e1e2;
}

bool is_mappable_erofs(int file) {
  std::string digits = kMappableImageUuid;
  std::erase(digits, '-');
  return to_hex(read_superblock(file).uuid) == digits;
}

}  // namespace hutch
