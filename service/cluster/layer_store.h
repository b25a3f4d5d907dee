#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "sandbox/store/store.h"
#include "service/cluster/bucket.h"

namespace hutch::cluster {

// The bucket's key for the encrypted certificate authority that all nodes' gateways use.
inline constexpr const char* kAuthorityKey = "authority";

// The layers and templates that a cluster's nodes share, in its bucket:
//
//   layers/NAME/0, 1, ...    a file of a Store, in pieces that are compressed one by one
//   templates/KEY            a manifest
//   template-uses/KEY        when a node last used that template, in seconds since 1970
//
// Safe from many threads. The caller holds the local Store that it passes in (Store::hold()), so
// that its garbage collection spares the files.
class LayerStore {
 public:
  struct Template {
    std::string key;
    Manifest manifest;
    // By a node's date, which is good enough to order templates. Zero if no node has said.
    int64_t last_used = 0;
  };

  explicit LayerStore(const Bucket& bucket) : bucket_(bucket) {}

  // Each copies those of the manifest's files that the other side lacks, and returns their total
  // size. A file that does not match its hash throws kSnapshotDamaged.
  uint64_t push(Store& store, Manifest manifest) const;
  uint64_t pull(Store& store, Manifest manifest) const;
  // Downloads and hashes all the manifest's files, and keeps none.
  void verify(Manifest manifest) const;

  std::optional<Manifest> find_template(const std::string& key) const;
  // Pushes the template's files too. If another node has added this key first, its template stays.
  void add_template(Store& store, const std::string& key, const Manifest& manifest) const;
  void note_template_use(const std::string& key, int64_t date) const;
  std::vector<Template> templates() const;
  // Leaves its layers to the garbage collector.
  void remove_template(const std::string& key) const;

  std::set<std::string> layer_names() const;
  void remove_layer(const std::string& name) const;

 private:
  void upload(int source, const StoredFile& file) const;
  void download(const StoredFile& file, const std::function<void(Bytes)>& sink) const;

  const Bucket& bucket_;
};

}  // namespace hutch::cluster
