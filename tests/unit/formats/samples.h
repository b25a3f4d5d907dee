#pragma once

#include <zstd.h>

#include "base/file.h"
#include "tests/unit/catch.h"

namespace hutch {

// A file of tests/samples/.
inline std::string read_sample(const std::string& name) {
  std::string contents = read_file(Path(HUTCH_SAMPLES) / name);
  if (!name.ends_with(".zst")) {
    return contents;
  }
  std::string unpacked(ZSTD_getFrameContentSize(contents.data(), contents.size()), '\0');
  REQUIRE(ZSTD_decompress(unpacked.data(), unpacked.size(), contents.data(), contents.size()) ==
          unpacked.size());
  return unpacked;
}

inline Fd open_sample(const std::string& name) {
  return make_memory_file(read_sample(name));
}

}  // namespace hutch
