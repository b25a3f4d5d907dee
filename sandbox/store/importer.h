#pragma once

#include <functional>
#include <optional>
#include <string>

#include "sandbox/store/store.h"

namespace hutch {

// Brings assets into the store, named by their contents, so that no sandbox depends on the files
// that a build or a package put in place. An asset is read again only when it has changed.
// Hold the store while using it.
class Importer {
 public:
  // How a copy that the store has already is checked. kExists is for one that the caller will open
  // through the store anyway.
  enum class Check { kWhole, kExists };

  explicit Importer(Store& store, std::stop_token stop = {});

  // The hash of an asset that is not copied into the store, such as the kernel.
  std::string hash(const Path& asset);

  // Copies an image byte for byte. Throws kSnapshotDamaged if it does not match its hash file.
  StoredFile import_image(
      const Path& asset, Check check = Check::kWhole,
      const std::function<void()>& before_copying = [] {});

  // An image may have its hash in this file.
  static Path hash_file_of(const Path& image) { return image.native() + ".xxh128"; }
  // Throws kSnapshotDamaged if the asset has such a file, with another hash in it.
  static void check_hash(const Path& asset, const std::string& hash);
  // Takes the flock on imports/, which serializes imports. Take it to change an image and its hash
  // file.
  FileLock lock() const;

  // Copies a raw disk as a layer.
  StoredFile import_disk(const Path& asset, Check check = Check::kWhole);

 private:
  using Copy = std::function<void(const Path& source, Draft& draft)>;

  StoredFile import(const Path& asset, Check check, const Copy& copy);
  Path cache_entry_of(const Path& asset) const;
  std::optional<StoredFile> find_imported(const Path& entry, Check check);
  std::optional<StoredFile> find_whole(const std::string& hash);

  Store& store_;
  std::stop_token stop_;
  Path cache_;
};

}  // namespace hutch
