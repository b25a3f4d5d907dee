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
#include "base/file_lock.h"
#include "base/io.h"
#include "sandbox/store/draft.h"
#include "sandbox/store/manifest.h"

namespace hutch {

// The files of a Home:
//
//   layers/NAME               immutable, and kept for as long as a manifest names them
//   layers/NAME.HASH.copy     one scope's copy of that file: see open_copy()
//   templates/KEY/manifest
//   snapshots/ID/manifest
//   sandboxes/ID/manifest     beside the files of its run: see RunFolder
//   volumes/ID
//   catalog/                  the images that were pulled, built or imported: see ImageCatalog
//   fetched/, pins/           see FetchedLayers
//   names/HASH                the id of the sandbox that has a name: see Names
//   checked/NAME              the change time at which a layer was whole, if not its manifest's
//   imports/                  what is known of each asset, so that it is read once
//   ephemeral/ID              lists the sandboxes that have RunFolder::ephemeral_marker()
//   collecting                see CollectionLog
//   backup/                   see Backup
//
// Safe from many threads and processes. Locks, outermost first: the flock on one file in layers/
// while that file is checked, and `mutex_`.
class Store {
 public:
  enum class Kind { kTemplate, kSnapshot, kSandbox, kVolume };

  explicit Store(Path root);

  // Throws the kind's "not found" for an id that Hutch cannot have made.
  Path path_of(Kind kind, const std::string& id) const;
  // The same, and also for an id that is not there.
  Path existing_path_of(Kind kind, const std::string& id) const;
  bool has(Kind kind, const std::string& id) const;
  std::vector<std::string> ids(Kind kind) const;
  Path folder_of(Kind kind) const;
  const Path& root() const { return root_; }
  Path ephemeral_list() const { return root_ / "ephemeral"; }
  Path backup_folder() const { return root_ / "backup.tmp"; }
  Path path_of(const StoredFile& file) const { return layers_ / file.name; }

  // A unique temporary name beside `path`. Snapshots, sandboxes and volumes are made and deleted
  // under such a name, so that nobody sees an incomplete one. Garbage collection deletes all
  // drafts, so hold the store while making one.
  static Path draft_of(const Path& path);
  // Works on a full disk too.
  void remove(Kind kind, const std::string& id) const;

  Manifest read_snapshot(const std::string& id) const;
  // Hold the store.
  void write_snapshot(const std::string& id, const Manifest& manifest) const;
  // Gives a snapshot its own working set, unless it has one by now. Hold the store.
  void add_working_set(const std::string& snapshot_id, const StoredFile& working_set) const;

  // "Holds the store": the garbage collector deletes no file that the holder makes, or learns of
  // from a manifest, before the hold ends. Hold it from before you make a file, or read a manifest,
  // until a manifest that names the file, or your copy of that manifest, is written.
  [[nodiscard]] FileLock hold() const;
  // Call this, with the store held, before you write a manifest with this text. Call it with a
  // file's name before you look for or make a file whose name you have from anywhere but a
  // manifest.
  void keep(std::string_view text) const;

  Draft draft(const std::stop_token& stop = {}) const { return Draft(layers_, stop); }
  Draft unnamed_draft(const std::stop_token& stop = {}) const {
    return Draft(layers_, stop, Draft::Naming::kUnnamed);
  }
  // Makes the names of committed drafts durable.
  void sync() const { sync_directory(layers_); }

  // Opens a file for reading. It is hashed first if it must come from the disk, or if its size or
  // change time is not as recorded. Throws kSnapshotDamaged, naming it.
  Fd open(const StoredFile& file, const std::stop_token& stop = {});
  std::vector<Fd> open_all(std::span<const StoredFile> files, const std::stop_token& stop = {});
  // The same, but always hashes.
  Fd verify(const StoredFile& file, const std::stop_token& stop = {});
  // Hashes the file as the disk has it, which the page cache may hide. `pace` is told of each piece
  // that was read. Returns false if the file is missing.
  bool verify_on_disk(const StoredFile& file, const std::function<void(size_t)>& pace = {});
  void verify_all(Manifest manifest, const std::stop_token& stop = {});

  // Like open(), but gives the scope's own copy of the file, which shares no page of the page cache
  // with any other. The copy is made if it is missing or damaged. Hold the store.
  Fd open_copy(const StoredFile& file, const std::string& scope, const std::stop_token& stop = {});
  struct Copy {
    Path path;
    // The hash of the scope.
    std::string owner;
    uint64_t size = 0;
    std::filesystem::file_time_type used;
    // Whether any process has it from open_copy(), so that deleting it would free nothing.
    bool is_open = false;
  };
  // A copy may be deleted at any time.
  std::vector<Copy> copies() const;

  // Records that a file is whole. Use it after writing a file again under its old name, since older
  // manifests have the old change time.
  void trust(const StoredFile& file);

  // Nobody waits for a collection, but it waits for the holds that it meets. Returns the bytes
  // freed, or nothing if it has waited past the deadline, or another collection is running.
  std::optional<uint64_t> collect_garbage(Deadline deadline = {}, const std::stop_token& stop = {});

 private:
  // What hashing a file has shown, where that differs from its manifest.
  struct Finding {
    // The change time at which the file was last found whole, which differs from the manifest's in
    // a copied Home. Negative if the file is damaged.
    int64_t changed_ns = 0;
    // Set for a file that did not stay in the page cache, so that not every start hashes it again.
    Deadline trusted_until;
  };

  static bool is_copy(const Path& file) { return file.extension() == ".copy"; }
  void make_copy(const StoredFile& file, const Path& path, const std::stop_token& stop);
  Fd open_unchecked(const StoredFile& file) const;
  bool is_trusted(const StoredFile& file, int opened);
  void check_contents(const StoredFile& file, int opened, const std::stop_token& stop);
  void record_check(const std::string& name, int64_t changed_ns) const;
  [[noreturn]] void fail_damaged(const StoredFile& file, std::string_view cause);
  std::vector<Path> list_possible_garbage() const;
  void keep_files_of(const std::map<Path, int64_t>& damaged, std::vector<Path>& garbage);

  Path root_;
  Path layers_;
  Path checked_ = root_ / "checked";
  Path collection_log_ = root_ / "collecting";

  // Guards the members below.
  std::mutex mutex_;
  std::map<std::string, Finding> findings_;
  // The damaged manifests that the last collection found, with their change times, and the files
  // that are kept because those manifests may name them.
  std::map<Path, int64_t> damaged_manifests_;
  std::set<Path> kept_files_;
};

// Makes a new file whose contents are durable, but not yet its name.
void write_synced(const Path& path, std::string_view contents);

}  // namespace hutch
