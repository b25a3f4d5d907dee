#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "sandbox/store/store.h"
#include "service/cluster/bucket.h"

namespace hutch::cluster {

// The sealed certificate authority that the gateways of all nodes use.
inline constexpr const char* kAuthorityKey = "authority";

// The layers and templates that a cluster's nodes share, in its bucket:
//
//   layers/NAME/0, 1, ...    a file of a Store, in pieces that are compressed one by one
//   templates/KEY            a manifest
//
// Safe from many threads. Hold the store that is passed in.
class LayerStore {
 public:
  explicit LayerStore(const Bucket& bucket) : bucket_(bucket) {}

  // Each moves the manifest's files that the other side lacks, and returns their size. What is
  // moved is checked against its hash, and kSnapshotDamaged names a file that fails.
  uint64_t push(Store& store, Manifest manifest) const;
  uint64_t pull(Store& store, Manifest manifest) const;
  // Reads and hashes them all, and keeps none.
  void verify(Manifest manifest) const;

  std::optional<Manifest> find_template(const std::string& key) const;
  // Pushes it too. If another node came first, that one's stays.
  void add_template(Store& store, const std::string& key, const Manifest& manifest) const;
  std::vector<Manifest> templates() const;

  std::set<std::string> layer_names() const;
  void remove_layer(const std::string& name) const;

 private:
  void upload(int source, const StoredFile& file) const;
  void download(const StoredFile& file, const std::function<void(Bytes)>& sink) const;

  const Bucket& bucket_;
};

}  // namespace hutch::cluster
