#include "sandbox/lifecycle/template_eviction.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/text.h"
#include "hutch/error.h"
#include "sandbox/store/hash.h"
#include "sandbox/store/image_catalog.h"

namespace hutch {
namespace {

namespace fs = std::filesystem;

constexpr auto kKeptUnused = std::chrono::days(14);
constexpr std::chrono::seconds kGracePeriod = std::chrono::hours(6);

// An image that is larger than the budget must not be copied again for each sandbox.
constexpr auto kCopyKeptAfterUse = std::chrono::minutes(10);

// A template, or a tenant's copy of a file.
struct Cached {
  // Deleting this file evicts it.
  Path file;
  // The hash of the tenant's name.
  std::string tenant;
  fs::file_time_type used;
  uint64_t bytes = 0;
  bool must_stay = false;
};

Path tenant_file_of(const RunFolder& folder) {
  return folder.path().native() + ".tenant";
}

// The host's date may be wrong for a while. So a template that looks unused first gets a KEY.unused
// file with the monotonic clock's reading, and is deleted only if it still looks unused
// kGracePeriod later.
void remove_if_unused(const RunFolder& folder, fs::file_time_type used) {
  const int64_t now =
      std::chrono::ceil<std::chrono::seconds>(Clock::now().time_since_epoch()).count();
  const Path marker = folder.path().native() + ".unused";
  if (used >= fs::file_time_type::clock::now() - kKeptUnused) {
    remove_file(marker);
  } else if (!file_exists(marker)) {
    // An ofstream ignores errors, so a full disk does not stop the garbage collection.
    std::ofstream(marker) << now;
  } else if (std::abs(now - parse_integer<int64_t>(read_file(marker)).value_or(0)) >
             kGracePeriod.count()) {
    std::error_code gone;
    fs::remove_all(folder.path(), gone);
    remove_file(tenant_file_of(folder));
    remove_file(marker);
  }
}

// Without the image, which all the templates of an image share. Deletes the template if that image
// has been deleted, since it would keep the image's files.
uint64_t size_of_template(const RunFolder& folder, const std::optional<NamedFiles>& catalog) try {
  Manifest manifest = read_manifest(folder.manifest());
  if (catalog && manifest.has_catalog_image() && !catalog->contains(manifest.image.name)) {
    remove_file(folder.manifest());
    return 0;
  }
  uint64_t bytes = 0;
  for (const StoredFile* file : manifest.files()) {
    bytes += file->size;
  }
  return bytes - manifest.image_bytes();
} catch (const Error&) {
  return 0;  // It is being made, or will be made again.
}

std::vector<Cached> list_templates(const Store& store) {
  // Listed first, so that the catalog is no older than any of these.
  const std::vector<std::string> keys = store.ids(Store::Kind::kTemplate);
  std::optional<NamedFiles> catalog;
  if (const ImageCatalog images(store); images.exists()) {
    images.read_all(catalog.emplace());
  }
  std::vector<Cached> templates;
  for (const std::string& key : keys) {
    const RunFolder folder(store.path_of(Store::Kind::kTemplate, key));
    std::error_code gone;
    const fs::file_time_type used = fs::last_write_time(folder.path(), gone);
    remove_if_unused(folder, used);
    if (const uint64_t bytes = size_of_template(folder, catalog); bytes > 0) {
      const std::string tenant = read_file_if_present(tenant_file_of(folder)).value_or("");
      // The folder stays after an eviction, since a create may be waiting for its lock.
      templates.push_back({folder.manifest(), hash_of(tenant), used, bytes});
    }
  }
  if (!templates.empty()) {
    std::ranges::max_element(templates, {}, &Cached::used)->must_stay = true;
  }
  return templates;
}

// Returns the size of those that must stay.
uint64_t add_copies(const Store& store, std::vector<Cached>& cached) {
  const fs::file_time_type now = fs::file_time_type::clock::now();
  uint64_t in_use = 0;
  for (const Store::Copy& copy : store.copies()) {
    if (!copy.is_open && copy.used < now - kKeptUnused) {
      remove_file(copy.path);
    } else {
      cached.push_back({copy.path, copy.owner, copy.used, copy.size,
                        copy.is_open || copy.used > now - kCopyKeptAfterUse});
      in_use += cached.back().must_stay ? copy.size : 0;
    }
  }
  return in_use;
}

}  // namespace

void charge_template(const RunFolder& folder, const std::string& tenant) {
  write_file(tenant_file_of(folder), tenant);
}

void evict_templates(const Store& store, uint64_t budget) {
  std::vector<Cached> cached = list_templates(store);
  // Copies that cannot go take at most half, or they would have each template evicted once made.
  const uint64_t in_use = add_copies(store, cached);
  const uint64_t uncounted = in_use - std::min(in_use, budget / 2);
  std::map<std::string, uint64_t> bytes_of_tenant;
  uint64_t total = 0;
  for (const Cached& each : cached) {
    bytes_of_tenant[each.tenant] += each.bytes;
    total += each.bytes;
  }
  std::erase_if(cached, std::mem_fn(&Cached::must_stay));
  std::ranges::sort(cached, {}, &Cached::used);
  while (total - uncounted > budget && !cached.empty()) {
    // Of several that are as great, max_element() gives the first.
    const auto evicted = std::ranges::max_element(
        cached, {}, [&](const Cached& each) { return bytes_of_tenant[each.tenant]; });
    remove_file(evicted->file);
    bytes_of_tenant[evicted->tenant] -= evicted->bytes;
    total -= evicted->bytes;
    cached.erase(evicted);
  }
}

}  // namespace hutch
