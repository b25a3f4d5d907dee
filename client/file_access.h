#pragma once

#include <functional>
#include <string>

#include "folders/piece.h"

namespace hutch::client {

// What a copy needs of a guest's files. The methods are those of GuestFiles and GuestFolders.
class FileAccess {
 public:
  virtual ~FileAccess() = default;

  virtual FileType type_of(const std::string& path) const = 0;
  virtual folders::Source read(const std::string& path,
                               const folders::Selection& selection) const = 0;
  // `open` is called again if the write has to start over.
  virtual folders::Report write(const std::string& path, bool updates,
                                const std::function<folders::Source()>& open) const = 0;
};

}  // namespace hutch::client
