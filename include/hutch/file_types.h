#pragma once

#include <cstdint>
#include <string>
#include <vector>

// How the guest's files are described, in the library and on the wire alike. Here and in the other
// public headers, fields() lists a struct's members for Hutch's own serialization.

namespace hutch {

enum class FileType : uint8_t { kFile, kDirectory, kSymlink, kOther };

// An extended attribute, whose name begins with "user.".
struct FileAttribute {
  std::string name;
  std::string value;

  static void fields(auto& self, auto& codec) { codec(self.name, self.value); }
};

struct FileInfo {
  // In a listing, relative to the listed folder. Otherwise absolute.
  std::string path;

  FileType type = FileType::kFile;
  uint64_t size = 0;

  // The permission bits, such as 0644.
  uint32_t mode = 0;
  uint32_t uid = 0;
  uint32_t gid = 0;

  // Since the Unix epoch.
  int64_t modified_at_ms = 0;

  // Only for a symbolic link.
  std::string link_target;

  // See GuestFiles::with_attributes().
  std::vector<FileAttribute> attributes = {};

  // A message appends the rest.
  static void fields(auto& self, auto& codec) {
    codec(self.path, self.type, self.size, self.mode, self.uid, self.gid, self.modified_at_ms,
          self.link_target);
  }
};

}  // namespace hutch
