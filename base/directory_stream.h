#pragma once

#include <dirent.h>

#include <memory>

namespace hutch {

struct CloseDirectory {
  void operator()(DIR* directory) const { ::closedir(directory); }
};

// What opendir(3) gives.
using DirectoryStream = std::unique_ptr<DIR, CloseDirectory>;

}  // namespace hutch
