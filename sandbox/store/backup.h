#pragma once

#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "sandbox/store/store.h"

namespace hutch {

// A copy of a Home that is being put together, in Store::backup_folder(). Files that can change are
// copied. The others are symbolic links, whose targets the garbage collector keeps. For one thread
// at a time, and a Store has one at a time.
class Backup {
 public:
  Backup(Store& store, std::stop_token stop);
  Backup(const Backup&) = delete;
  Backup& operator=(const Backup&) = delete;
  ~Backup() { discard(store_); }

  // Also for what a process that was killed has left.
  static void discard(const Store& store);

  const Path& folder() const { return folder_; }
  const std::stop_token& stop() const { return stop_; }

  // Adds it as a paused sandbox. Hold the store.
  void add_sandbox(const std::string& id, Manifest saved);
  void remove_sandbox(const std::string& id) const;
  // Does nothing if the snapshot has been deleted.
  void add_snapshot(const std::string& id);
  void add_images();

  // Keeps the volume's modification time. Returns false, and adds nothing, if it was written to
  // meanwhile. Does nothing if it has been deleted.
  bool add_volume(const std::string& id) const;
  bool has_volume(const std::string& id) const;
  // A sandbox whose volume has been deleted was stopped before that.
  void remove_sandboxes_without_volumes() const;

  // Copies a small file of the Home, or a folder of such, if it is there.
  void add_copy(const Path& name) const;

 private:
  Path path_of(Store::Kind kind, const std::string& id) const;
  void add_manifest(Store::Kind kind, const std::string& id, Manifest manifest);
  void add_link(const StoredFile& file);

  Store& store_;
  const Path folder_;
  const std::stop_token stop_;
  std::set<std::string> linked_;
  // A sandbox's id, and that of a volume which it has.
  std::vector<std::pair<std::string, std::string>> mounts_;
};

}  // namespace hutch
