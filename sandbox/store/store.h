#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/io.h"
#include "sandbox/store/draft.h"
#include "sandbox/store/manifest.h"

namespace hutch {

// The files of a Home:
//
//   layers/NAME               immutable, and kept for as long as a manifest names them
//   templates/KEY/manifest
//   snapshots/ID/manifest
//   sandboxes/ID/manifest     beside the files of its run: see RunFolder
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
  Path folder_of(Kind kind) const;
  const Path& root() const { return root_; }
  Path path_of(const StoredFile& file) const { return layers_ / file.name; }

  // A snapshot, a sandbox or a volume is made under such a name and deleted under one, so that
  // nobody meets a part of one. What a crash leaves there is garbage, so hold the store while
  // making one.
  static Path draft_of(const Path& path);
  // Deletes it, also on a full disk.
  void remove(Kind kind, const std::string& id) const;

  Manifest read_snapshot(const std::string& id) const;
  // Hold the store.
  void write_snapshot(const std::string& id, const Manifest& manifest) const;

  // Keeps garbage from being collected, by any process. Hold it from before a file is made or a
  // manifest is read, until a manifest names that file or its copy is written.
  [[nodiscard]] Fd hold() const;

  Draft draft() const { return Draft(layers_); }
  // Makes the names of committed drafts durable.
  void sync() const { sync_directory(layers_); }

  // Opens a file for reading. It is hashed first if it must come from the disk, or if its size or
  // change time is not as recorded. Throws kSnapshotDamaged, naming it.
  Fd open(const StoredFile& file);
  std::vector<Fd> open_all(std::span<const StoredFile> files);
  // The same, but always hashes.
  Fd verify(const StoredFile& file);
  // Hashes the file as the disk has it, which the page cache may hide. `pace` is told of each piece
  // that was read. Returns false if the file is missing.
  bool verify_on_disk(const StoredFile& file, const std::function<void(size_t)>& pace = {});
  void verify_all(Manifest manifest);

  // For a file that was just written under a name that older manifests may have too.
  void trust(const StoredFile& file);

  // Returns the bytes freed.
  uint64_t collect_garbage();

 private:
  // What hashing a file has shown, where that differs from its manifest.
  struct Finding {
    // When it was whole, as in a copied Home. Negative if it is damaged.
    int64_t changed_ns = 0;
    // It does not fit in the page cache, and is not read again for every start.
    Deadline trusted_until;
  };

  Fd open_unchecked(const StoredFile& file) const;
  bool is_trusted(const StoredFile& file, int opened);
  void check_contents(const StoredFile& file, int opened);
  [[noreturn]] void fail_damaged(const StoredFile& file, std::string_view cause);
  void spare_files_of(const std::map<Path, int64_t>& damaged, std::vector<Path>& garbage);

  Path root_;
  Path layers_;

  std::mutex mutex_;
  std::map<std::string, Finding> findings_;
  // As the last collection found them, with their change times, and the files kept for their sake.
  std::map<Path, int64_t> damaged_manifests_;
  std::set<Path> spared_;
};

// Makes a new file whose contents are durable, but not yet its name.
void write_synced(const Path& path, std::string_view contents);

}  // namespace hutch
