# shellcheck shell=bash
# The empty file system that every root disk and volume starts as. The guest grows it online.

inputs() {
  without_comments "$ROOT/tools/assets/blank-disk.sh"
}

# Growing must write little, because what it writes is private to each sandbox:
# - meta_bg keeps group descriptors beside their groups, so none need reserving or moving;
# - metadata_csum lets new groups stay uninitialized;
# - large flex groups pack the bitmaps and inode tables, so few bitmaps have anything to record.
produce() {
  local disk=$1/blank-disk.ext4 uuid=68757463-6800-4000-8000-000000000000
  local features=none,has_journal,ext_attr,dir_index,filetype,extent,64bit,flex_bg,meta_bg
  features+=,sparse_super,large_file,huge_file,dir_nlink,extra_isize,metadata_csum
  truncate --size 128M "$disk"
  E2FSPROGS_FAKE_TIME=1700000000 mke2fs -q -t ext4 -O "$features" -b 4096 -I 256 -i 16384 -G 256 \
    -m 0 -J size=16 -U "$uuid" -E "hash_seed=$uuid,root_owner=0:0,assume_storage_prezeroed=1" "$disk"
  fallocate --dig-holes "$disk"
}
