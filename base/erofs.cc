#include "base/erofs.h"

#include "base/file.h"
#include "base/io.h"

namespace hutch {

static_assert(sizeof(ErofsSuperblock) == 128);

ErofsSuperblock read_erofs_superblock(int file) {
  ErofsSuperblock superblock;
  if (file_size(file) >= ErofsSuperblock::kOffset + sizeof superblock) {
    read_at(file, ErofsSuperblock::kOffset, mutable_bytes_of(superblock));
  }
  return superblock;
}

bool is_erofs(int file) {
  return read_erofs_superblock(file).magic == ErofsSuperblock::kMagic;
}

bool is_mappable_erofs(int file) {
  return read_erofs_superblock(file).uuid == kMappableImageUuid;
}

}  // namespace hutch
