#pragma once

#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "hutch/home.h"
#include "service/cluster/layer_store.h"
#include "service/cluster/records.h"

namespace hutch::cluster {

// Deletes the templates that exceed their budget, and the layers that nothing refers to, from a
// cluster's store. Sandboxes change while it runs, and never wait for it. Safe from many threads.
//
// A node pushes layers before it publishes the manifest that refers to them, and no lock spans the
// nodes. So a layer is deleted only if two passes, `Config::garbage_age` apart, found it unused.
class GarbageCollector {
 public:
  GarbageCollector(const Config& config, const LayerStore& layer_store, const Records& records)
      : config_(config), layer_store_(layer_store), records_(records) {}

  // Makes a pass if one is due. If it throws, the pass stays due.
  void collect(const Home& home, const std::stop_token& stop);

  // Call this before giving a manifest to a record or a snapshot. A pass reads those one by one, so
  // it misses a layer that moves meanwhile, as from a parent that stops to its new copy.
  void keep(Manifest manifest);

 private:
  // Returns the templates that stay.
  std::vector<Manifest> evict_templates(const Home& home) const;
  std::set<std::string> find_unused_layers(const Home& home, const std::stop_token& stop) const;
  bool was_unused(const std::string& name);

  const Config& config_;
  const LayerStore& layer_store_;
  const Records& records_;

  // Held through a pass. It guards `next_pass_`, and comes before `mutex_`.
  std::mutex pass_mutex_;
  Deadline next_pass_;

  // Guards `unused_`, and is never held across a request.
  std::mutex mutex_;
  // The layers that the last pass found unused, and that keep() has not been given since.
  std::set<std::string> unused_;
};

}  // namespace hutch::cluster
