#pragma once

#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "hutch/error.h"
#include "sandbox/store/store.h"

namespace hutch {

// New files of the store that are whole in the page cache, but not durable yet. A machine may start
// from them, but no manifest on the disk may name them before sync() has returned. If it never
// does, the destructor deletes them. Hold the store for this object's life.
class UnsyncedFiles {
 public:
  explicit UnsyncedFiles(const Store& store) : store_(store) {}
  UnsyncedFiles(const UnsyncedFiles&) = delete;
  UnsyncedFiles& operator=(const UnsyncedFiles&) = delete;
  ~UnsyncedFiles();

  StoredFile add(Draft& draft);

  // Safe from many threads. The first caller does the work, and every caller gets its outcome,
  // since Linux reports a failed writeback only once.
  void sync();

 private:
  const Store& store_;
  // Guards the members below, and is held during the sync. Nothing is taken under it.
  std::mutex mutex_;
  std::vector<std::pair<StoredFile, Fd>> files_;
  std::optional<Error> failure_;
};

}  // namespace hutch
