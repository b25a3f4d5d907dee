#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "folders/piece.h"
#include "hutch/files.h"

namespace hutch {

// A sandbox's folders as a whole, with the permissions that `files` has. A path may be a file's
// too.
class GuestFolders {
 public:
  GuestFolders(GuestFiles files, std::stop_token stop)
      : files_(std::move(files)), stop_(std::move(stop)) {}

  // The pieces have been checked. An error may come with any of them.
  folders::Source read(const std::string& path, const folders::Selection& selection) const;

  // Returns once all is on the disk. After an error, the files that were complete stay.
  folders::Report write(const std::string& path, bool updates, const folders::Source& source) const;

  // Returns once the watch is in place. Each call of the result waits for the next changes, also
  // while the sandbox is paused. With kNo, it gives those that there are, which may be none.
  enum class Waits : uint8_t { kYes, kNo };
  std::function<std::vector<folders::Change>()> watch(const std::string& path,
                                                      const std::vector<std::string>& exclude,
                                                      bool is_recursive,
                                                      Waits waits = Waits::kYes) const;

 private:
  // For an agent before version 5, in folders_by_file.cc.
  folders::Source read_by_file(const std::string& path, const folders::Selection& selection) const;
  folders::Report write_by_file(const std::string& path, const folders::Source& source) const;

  GuestFiles files_;
  std::stop_token stop_;
};

}  // namespace hutch
