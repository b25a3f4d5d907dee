#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/directory_stream.h"
#include "base/file.h"
#include "guest-agent/protocol/messages.h"
#include "hutch/fd.h"

namespace hutch::agent {

// Lists a folder depth first, in batches, and follows no link below it.
class Walk {
 public:
  Walk(const Path& root, uint32_t depth, bool with_attributes);

  FileBatch next_batch();

 private:
  struct Level {
    DirectoryStream directory;
    std::string prefix;

    // The next name is at the back.
    std::vector<std::string> names;

    void read_names();
  };

  void enter(Fd directory, std::string prefix);
  std::optional<FileInfo> visit(const std::string& name);

  uint32_t depth_;
  bool with_attributes_;
  std::vector<Level> levels_;
};

}  // namespace hutch::agent
