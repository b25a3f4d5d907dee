#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "base/close_on_fork.h"
#include "base/file.h"

namespace hutch {

// A set of the store's files, gathered from the text of manifests.
class NamedFiles {
 public:
  void add(std::string_view text);
  bool contains(const Path& file) const { return names_.contains(file.filename().native()); }

 private:
  std::set<std::string, std::less<>> names_;
};

// The garbage collector's write barrier. While a collection runs, every process logs the files that
// it is about to name, since the collector may have passed that manifest already. This object is
// the collector's end of the log, and only one exists at a time.
class CollectionLog {
 public:
  // Logs `text`, which is a manifest or the name of a file, if a collection is running.
  static void write(const Path& log, std::string_view text);

  // Empty if another collection is running.
  explicit CollectionLog(Path log);
  CollectionLog(const CollectionLog&) = delete;
  CollectionLog& operator=(const CollectionLog&) = delete;
  ~CollectionLog();

  explicit operator bool() const { return static_cast<bool>(file_); }

  // Calls `discard` unless the file has been logged. It must be quick, since writers wait for it.
  void unless_logged(const Path& file, const std::function<void()>& discard);

 private:
  const Path path_;
  CloseOnFork file_;
  uint64_t read_ = 0;
  NamedFiles logged_;
};

}  // namespace hutch
