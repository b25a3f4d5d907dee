#pragma once

#include <optional>
#include <string_view>

namespace hutch {

// A format that users may give in place of a kernel or a raw disk. It serves only to word a
// refusal.
struct FileFormat {
  enum class Kind { kDiskImage, kCompressed, kOther };

  Kind kind;
  // Such as "a qcow2 image".
  std::string_view description;
};

// By the file's magic number.
std::optional<FileFormat> recognize_format(int file);

}  // namespace hutch
