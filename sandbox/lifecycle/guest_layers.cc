#include "sandbox/lifecycle/guest_layers.h"

#include "sandbox/home_impl.h"

namespace hutch {
namespace {

std::string scope_of_copies(const HomeOptions& options, const Manifest& manifest) {
  if (options.shares_pages) {
    return "";
  }
  // A manifest of version 0.1.0 names its tenant only as the scope of its secrets.
  const std::string& administrator = options.network.administrator;
  const bool names_tenant =
      manifest.network && !administrator.empty() && manifest.network->secret_scope != administrator;
  return manifest.scope.empty() && names_tenant ? manifest.network->secret_scope : manifest.scope;
}

}  // namespace

GuestLayers::GuestLayers(const Home& home, const Manifest& manifest, std::stop_token stop)
    : store_(home.impl().store()),
      manifest_(manifest),
      scope_(scope_of_copies(home.options(), manifest)),
      stop_(std::move(stop)) {}

std::vector<Fd> GuestLayers::image() const {
  std::vector<Fd> opened;
  opened.push_back(open_shared(manifest_.image));
  for (const StoredFile& layer : manifest_.image_layers) {
    opened.push_back(open_shared(layer));
  }
  return opened;
}

std::vector<Fd> GuestLayers::memory() const {
  return manifest_.machine ? open(manifest_.machine->memory) : std::vector<Fd>();
}

std::vector<Fd> GuestLayers::open(std::span<const StoredFile> files) const {
  std::vector<Fd> opened;
  for (const StoredFile& file : files) {
    opened.push_back(file.shared ? open_shared(file) : store_.open(file, stop_));
  }
  return opened;
}

Fd GuestLayers::open_shared(const StoredFile& file) const {
  return scope_.empty() ? store_.open(file, stop_) : store_.open_copy(file, scope_, stop_);
}

}  // namespace hutch
