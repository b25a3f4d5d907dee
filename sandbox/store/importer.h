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
  explicit Importer(Store& store);

  // The hash of an asset that is not kept, such as the kernel.
  std::string hash(const Path& asset);

  // An image, byte for byte. Throws kSnapshotDamaged if it does not match its hash file.
  StoredFile import_image(const Path& asset, const std::function<void()>& before_copying = [] {});

  // An image may have its hash in this file.
  static Path hash_file_of(const Path& image) { return image.native() + ".xxh128"; }
  // For whoever changes an image and its hash file.
  Fd lock() const;

  // A raw disk, as a layer.
  StoredFile import_disk(const Path& asset);

 private:
  using Copy = std::function<void(int source, Draft& draft)>;

  StoredFile import(const Path& asset, const Copy& copy);
  Path note_of(const Path& asset) const;
  std::optional<StoredFile> find_imported(const Path& note);

  Store& store_;
  Path notes_;
};

}  // namespace hutch
