#include "service/cluster/garbage_collector.h"

#include <algorithm>

#include "base/cancel.h"
#include "base/format.h"
#include "sandbox/home_impl.h"
#include "sandbox/store/image_catalog.h"

namespace hutch::cluster {

void GarbageCollector::collect(const Home& home, const std::stop_token& stop) {
  const std::unique_lock pass_lock(pass_mutex_, std::try_to_lock);
  if (!pass_lock || Clock::now() < next_pass_) {
    return;
  }
  std::set<std::string> newly_unused;
  for (const std::string& name : find_unused_layers(home, stop)) {
    throw_if_cancelled(stop);
    if (was_unused(name)) {
      layer_store_.remove_layer(name);
    } else {
      newly_unused.insert(name);
    }
  }
  next_pass_ = Clock::now() + config_.garbage_age;
  const std::scoped_lock lock(mutex_);
  unused_.swap(newly_unused);
}

void GarbageCollector::keep(Manifest manifest) {
  const std::scoped_lock lock(mutex_);
  for (const StoredFile* file : manifest.files()) {
    unused_.erase(file->name);
  }
}

bool GarbageCollector::was_unused(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  return unused_.contains(name);
}

// An asset and a blank disk are named by their contents, so a node that finds one in the store does
// not upload it, and a pass might delete it just then. The last template of each pair stays, to
// keep the pair in use. The service uploads the catalog's images itself, so they count as one.
std::vector<Manifest> GarbageCollector::evict_templates(const Home& home) const {
  std::vector<LayerStore::Template> all = layer_store_.templates();
  std::ranges::stable_sort(all, std::greater(), &LayerStore::Template::last_used);
  NamedFiles catalog;
  ImageCatalog(home.impl().store()).read_all(catalog);
  std::vector<Manifest> kept;
  std::set<std::string> pairs;
  uint64_t total = 0;
  for (auto& [key, manifest, last_used] : all) {
    const std::string blank_disk = manifest.disk.empty() ? "" : manifest.disk.front().name;
    const std::string asset = manifest.has_catalog_image() ? "" : manifest.image.name;
    const bool is_wanted = !manifest.has_catalog_image() || catalog.contains(manifest.image.name);
    for (const StoredFile* file : manifest.files()) {
      total += file->name == blank_disk || !is_wanted ? 0 : file->size;
    }
    total -= is_wanted ? manifest.image_bytes() : 0;
    if (pairs.insert(fmt::format("{} {}", asset, blank_disk)).second ||
        (is_wanted && total <= home.options().template_budget)) {
      kept.push_back(std::move(manifest));
    } else {
      layer_store_.remove_template(key);
    }
  }
  return kept;
}

// Throws if any manifest cannot be read, since that manifest might refer to any layer.
std::set<std::string> GarbageCollector::find_unused_layers(const Home& home,
                                                           const std::stop_token& stop) const {
  std::set<std::string> unused = layer_store_.layer_names();
  const auto mark = [&](Manifest manifest) {
    throw_if_cancelled(stop);
    for (const StoredFile* file : manifest.files()) {
      unused.erase(file->name);
    }
  };
  std::ranges::for_each(evict_templates(home), mark);
  for (const std::string& id : records_.ids()) {
    mark(records_.find(id).value_or(Record()).manifest);
  }
  const Store& store = home.impl().store();
  for (const std::string& id : home.snapshot_ids()) {
    try {
      mark(store.read_snapshot(id));
    } catch (const Error&) {
      // One that has been deleted since the listing refers to nothing.
      if (store.has(Store::Kind::kSnapshot, id)) {
        throw;
      }
    }
  }
  return unused;
}

}  // namespace hutch::cluster
