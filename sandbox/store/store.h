#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "sandbox/store/draft.h"
#include "sandbox/store/manifest.h"

namespace hutch {

// The files of a Home:
//
//   layers/NAME               immutable, and kept for as long as a manifest names them
//   templates/KEY/manifest
//   snapshots/ID/manifest
//   sandboxes/ID/manifest     beside the files of its run
//   volumes/ID
//   imports/                  what is known of each asset, so that it is read once
class Store {
 public:
  enum class Kind { kTemplate, kSnapshot, kSandbox, kVolume };

  explicit Store(Path root);

  // Throws the kind's "not found" for an id that Hutch cannot have made.
  Path path_of(Kind kind, const std::string& id) const;
  // The same, and also for an id that is not there.
  Path existing_path_of(Kind kind, const std::string& id) const;
  std::vector<std::string> ids(Kind kind) const;
  const Path& root() const { return root_; }
  Path path_of(const StoredFile& file) const { return layers_ / file.name; }

  Manifest read_snapshot(const std::string& id) const;
  void write_snapshot(const std::string& id, const Manifest& manifest) const;

  // Keeps garbage from being collected, by any process. Hold it from before a file is made or a
  // manifest is read, until a manifest names that file or its copy is written.
  [[nodiscard]] Fd hold() const;

  Draft draft() const { return Draft(layers_); }
  // Makes the names of committed drafts durable.
  void sync() const { sync_directory(layers_); }

  // Opens a file for reading, and hashes it if its size or change time is not as recorded. Throws
  // kSnapshotDamaged, naming it.
  Fd open(const StoredFile& file);
  std::vector<Fd> open_all(std::span<const StoredFile> files);
  // The same, but always hashes.
  Fd verify(const StoredFile& file);
  void verify_all(Manifest manifest);

  // For a file that was just written under a name that older manifests may have too.
  void trust(const StoredFile& file);

  // Returns the bytes freed.
  uint64_t collect_garbage() const;

 private:
  Fd open_unchecked(const StoredFile& file) const;

  Path root_;
  Path layers_;

  // The change times of files that proved whole though theirs had moved, as in a copied Home.
  std::mutex mutex_;
  std::map<std::string, int64_t> verified_;
};

inline constexpr const char* kManifestName = "manifest";

// flock(2) on a folder. Empty if `operation` has LOCK_NB and the lock is taken.
Fd lock_folder(const Path& folder, int operation);

}  // namespace hutch
