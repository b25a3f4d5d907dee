#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "hutch/home.h"
#include "sandbox/store/store.h"

namespace hutch {

// Opens the files whose contents a guest can read. For a tenant's guest, those that other tenants
// have too come from the tenant's own copies: see HomeOptions::shares_pages. Hold the store.
class GuestLayers {
 public:
  GuestLayers(const Home& home, const Manifest& manifest, std::stop_token stop = {});

  // The image's own file, and then its layers.
  std::vector<Fd> image() const;
  std::vector<Fd> disk() const { return open(manifest_.disk); }
  // Empty without a saved machine.
  std::vector<Fd> memory() const;

 private:
  std::vector<Fd> open(std::span<const StoredFile> files) const;
  Fd open_shared(const StoredFile& file) const;

  Store& store_;
  const Manifest& manifest_;
  // Empty if the guest gets the originals.
  const std::string scope_;
  const std::stop_token stop_;
};

}  // namespace hutch
