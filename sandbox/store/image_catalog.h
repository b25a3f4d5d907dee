#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/store/collection_log.h"
#include "sandbox/store/store.h"

namespace hutch {

// An image that was pulled, built or imported.
struct ImageRecord {
  // The tenant that has it. Empty for the administrator and for the library.
  std::string scope;
  // From normal_image_name().
  std::string name;
  // "pulled", "built" or "imported".
  std::string origin;
  // Whether every scope may use it. Only one of the empty scope can be.
  bool is_public = false;
  // Of its OCI manifest, if it came with one.
  std::string digest;
  int64_t created_ms = 0;

  // As in a Manifest.
  StoredFile image;
  std::vector<StoredFile> image_layers;

  // These two can be long, and a create needs neither.

  // Its OCI configuration. Empty if it was made from a root file system.
  std::string config;
  // All its layers in order, also the small ones that were copied into `image`.
  std::vector<StoredFile> layers;
};

// A brief record has no `config` and no `layers`.
enum class RecordDetail { kBrief, kWhole };

// The records of a Home's images, one file each in catalog/. The garbage collector keeps the files
// that they name. Safe from many threads and processes.
class ImageCatalog {
 public:
  explicit ImageCatalog(const Store& store) : store_(store), folder_(store.root() / "catalog") {}

  // Throws kSnapshotDamaged for a damaged record.
  std::optional<ImageRecord> find(std::string_view scope, std::string_view name,
                                  RecordDetail detail = RecordDetail::kWhole) const;
  // By name, and without the damaged ones.
  std::vector<ImageRecord> list(std::string_view scope) const;
  std::vector<ImageRecord> list_all() const { return list_files(""); }

  // Durably, in place of any image of that name. Hold the store.
  void put(const ImageRecord& record) const;
  // Returns whether there was one.
  bool remove(std::string_view scope, std::string_view name) const;

  // For the garbage collector. A cluster's node has no catalog, since the service has its images.
  bool exists() const { return file_exists(folder_); }
  std::vector<Path> drafts() const;
  void read_all(NamedFiles& named) const;
  void sync() const;

 private:
  Path file_of(std::string_view scope, std::string_view name) const;
  std::vector<Path> files() const;
  std::vector<ImageRecord> list_files(std::string_view prefix) const;

  const Store& store_;
  Path folder_;
};

// Throws kSnapshotDamaged, or kUnsupported for a later version, naming `origin`.
ImageRecord parse_image_record(std::string_view contents, const std::string& origin,
                               RecordDetail detail = RecordDetail::kWhole);

}  // namespace hutch
