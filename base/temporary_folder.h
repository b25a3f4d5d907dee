#pragma once

#include <filesystem>

#include "base/file.h"
#include "base/random.h"

namespace hutch {

// A new private folder, which is deleted with this object.
class TemporaryFolder {
 public:
  TemporaryFolder() : TemporaryFolder(temporary_directory() / ("hutch-" + random_id())) {}
  explicit TemporaryFolder(Path path) : path_(std::move(path)) { make_private_directories(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace hutch
