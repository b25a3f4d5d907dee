#pragma once

#include <deque>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/io.h"
#include "folders/filter.h"
#include "hutch/fd.h"

struct inotify_event;

namespace hutch::agent {

// Reports the changes in a folder, through inotify(7). A rename is a kMovedAway and a kCreated.
class Watch {
 public:
  Watch(Path root, const std::vector<std::string>& exclude, bool is_recursive);

  // Waits for a change, or for the deadline. Throws kFileNotFound once the folder itself has gone.
  std::vector<folders::Change> next(Deadline deadline, const std::stop_token& stop);

 private:
  // How what a folder holds came to be under the root.
  enum class Contents : uint8_t { kOld, kMovedIn, kWritten };

  void add(const std::string& path, Contents contents);
  void forget(const std::string& path);
  void take(const inotify_event& event);
  void report(folders::Change change);

  Path root_;
  folders::Filter filter_;
  bool is_recursive_;
  Fd inotify_;
  // The path of each watched folder, by its watch descriptor. All but the root's end in a slash.
  std::map<int, std::string> prefixes_;
  std::deque<folders::Change> pending_;
};

}  // namespace hutch::agent
