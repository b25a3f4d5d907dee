#pragma once

#include <optional>
#include <vector>

#include "base/directory_stream.h"
#include "folders/filter.h"
#include "folders/piece.h"
#include "hutch/fd.h"

namespace hutch::folders {

// Reads a folder or a file as pieces. It follows a link at the root, and none below it.
class Packer {
 public:
  Packer(Path root, const Selection& selection);

  std::optional<Piece> next();

 private:
  struct Level {
    DirectoryStream directory;
    std::string prefix;
  };

  std::optional<Piece> visit(int parent, const char* name, const std::string& path);
  Piece read_on();
  [[noreturn]] void fail_to_read(const std::string& path) const;

  Path root_;
  bool has_contents_;
  Filter filter_;
  bool has_begun_ = false;
  std::vector<Level> levels_;

  // The file that is being read, its piece without the bytes, and what is left by its stated size.
  Fd file_;
  Piece head_;
  uint64_t size_left_ = 0;
};

}  // namespace hutch::folders
