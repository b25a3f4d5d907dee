#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/size.h"

// An OCI layer as the store keeps it: see "Image" in docs/formats.md. The contents of each
// file start at a block of their own, so that an image can point at them and a guest can map them.
namespace hutch::oci {

inline constexpr uint64_t kImageBlockSize = 4 * kKiB;

struct Xattr {
  std::string name;
  std::string value;

  auto operator<=>(const Xattr&) const = default;
  static void fields(auto& self, auto& codec) { codec(self.name, self.value); }
};

// One entry of the layer's tar. A whiteout is an entry like any other, and is told by its name.
struct Entry {
  // Relative, with no empty, "." or ".." part. Empty for the root.
  std::string path;
  // As in struct stat. A hard link has no type.
  uint32_t mode = 0;
  uint32_t uid = 0;
  uint32_t gid = 0;
  int64_t modified_seconds = 0;
  uint32_t modified_nanoseconds = 0;
  // What a symbolic link holds, or the `path` that a hard link shares a file with.
  std::string target;
  uint32_t device_major = 0;
  uint32_t device_minor = 0;
  std::vector<Xattr> xattrs;
  // Where a regular file's contents are in the layer's file.
  uint64_t offset = 0;
  uint64_t size = 0;

  bool is_hard_link() const;

  bool operator==(const Entry&) const = default;
  static void fields(auto& self, auto& codec) {
    codec(self.path, self.mode, self.uid, self.gid, self.modified_seconds,
          self.modified_nanoseconds, self.target, self.device_major, self.device_minor, self.xattrs,
          self.offset, self.size);
  }
};

// The end of a layer's file, which follows `contents_size` bytes of whole blocks.
std::string encode_index(const std::vector<Entry>& entries, uint64_t contents_size);

// Unlike file_size(), it needs no system call that could take a path.
uint64_t size_of_layer(int layer);

// Throws kMalformedData, kLimitExceeded for an index of more than `most_bytes`, or kUnsupported.
std::vector<Entry> read_index(int layer, uint64_t most_bytes = UINT64_MAX);

}  // namespace hutch::oci
