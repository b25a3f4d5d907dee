#include "service/cluster/nomad_launcher.h"

#include <algorithm>

#include "network/hub.h"
#include "sandbox/home_impl.h"
#include "service/cluster/link_tls.h"
#include "service/cluster/remote_runner.h"

namespace hutch::cluster {

NomadLauncher::NomadLauncher(Config config, NomadOptions nomad)
    : config_(std::move(config)),
      tls_(make_link_tls(LinkEnd::kService, config_.key_file)),
      bucket_(config_.store),
      layer_store_(bucket_),
      records_(bucket_),
      nomad_(std::move(nomad)) {
  bucket_.probe();
}

std::shared_ptr<Runner> NomadLauncher::make_runner(std::shared_ptr<Home> home, std::string id) {
  return std::make_shared<RemoteRunner>(*this, std::move(home), std::move(id));
}

void NomadLauncher::share_authority(const Home& home) {
  const std::scoped_lock lock(authority_mutex_);
  if (!has_shared_authority_) {
    bucket_.put(kAuthorityKey, home.impl().hub().authority().sealed());
    has_shared_authority_ = true;
  }
}

// A node pushes layers before it publishes the manifest that refers to them, and no lock spans the
// nodes. Only the time between two passes protects such layers.
void NomadLauncher::collect_garbage(const Home& home) {
  const std::scoped_lock lock(garbage_mutex_);
  if (Clock::now() < next_collection_) {
    return;
  }
  std::set<std::string> unreferenced = find_unreferenced_layers(home);
  for (const std::string& name : unreferenced_) {
    if (unreferenced.erase(name) > 0) {
      layer_store_.remove_layer(name);
    }
  }
  unreferenced_ = std::move(unreferenced);
  next_collection_ = Clock::now() + config_.garbage_age;
}

// Throws if any manifest cannot be read, since that manifest might refer to any layer.
std::set<std::string> NomadLauncher::find_unreferenced_layers(const Home& home) const {
  std::set<std::string> unreferenced = layer_store_.layer_names();
  const auto keep = [&](Manifest manifest) {
    for (const StoredFile* file : manifest.files()) {
      unreferenced.erase(file->name);
    }
  };
  for (const std::string& id : records_.ids()) {
    keep(records_.find(id).value_or(Record()).manifest);
  }
  for (const std::string& id : home.snapshot_ids()) {
    keep(home.impl().store().read_snapshot(id));
  }
  std::ranges::for_each(layer_store_.templates(), keep);
  return unreferenced;
}

}  // namespace hutch::cluster
