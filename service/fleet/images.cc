#include "service/fleet/images.h"

#include <algorithm>
#include <mutex>

#include "base/fail.h"
#include "sandbox/image_name.h"
#include "sandbox/images.h"
#include "sandbox/store/store.h"
#include "service/fleet/builder.h"
#include "service/fleet/fleet.h"
#include "service/fleet/image_build.h"
#include "service/fleet/parts.h"
#include "service/fleet/recipes.h"
#include "service/oci/import.h"

namespace hutch {
namespace {

constexpr size_t kImageTurns = 16;
constexpr auto kPruneTimeout = std::chrono::seconds(30);

// Counts an image against its tenant's quota while it is being made.
class GrowingImage {
 public:
  GrowingImage(Quotas& quotas, const Tenant& tenant) : claim_(quotas, tenant) {}

  void grow_to(uint64_t size) {
    const std::scoped_lock lock(mutex_);
    const double more = static_cast<double>(size) - claim_.of(Resource::kStoredBytes);
    claim_.add({{Resource::kStoredBytes, std::max(more, 0.0)}});
  }

 private:
  std::mutex mutex_;
  Quotas::Claim claim_;
};

NamedFiles files_of_sandboxes_and_snapshots(const Store& store) {
  NamedFiles named;
  for (const Store::Kind kind : {Store::Kind::kSandbox, Store::Kind::kSnapshot}) {
    for (const std::string& id : store.ids(kind)) {
      named.add(RunFolder(store.path_of(kind, id)).read_manifest_text().value_or(""));
    }
  }
  return named;
}

}  // namespace

Images::Images(Fleet& fleet, FleetParts& parts, std::string mirror)
    : fleet_(fleet), parts_(parts), mirror_(std::move(mirror)), turns_(kImageTurns) {}

void Images::check_room() const {
  parts_.admission.admit_storage();
}

oci::MakerOptions Images::maker_options(const Tenant& tenant, const oci::Progress& progress,
                                        const std::stop_token& stop) const {
  const auto image = std::make_shared<GrowingImage>(parts_.quotas, tenant);
  return {.helper = oci::helper_of(parts_.home->options().assets),
          .scope = image_scope_of(tenant),
          .progress = progress,
          .check_room =
              [this, image](uint64_t written) {
                check_room();
                image->grow_to(written);
              },
          .stop = stop};
}

// Keep the result while an image changes. Whether or not that works, it may leave garbage, and
// spares of the image as it was.
std::shared_ptr<void> Images::changing(const std::string& name) const {
  return {nullptr, [this, key = image_key(name)](void*) {
            parts_.spares.expire_image(key);
            parts_.has_garbage = true;
          }};
}

void Images::pull(const Tenant& tenant, oci::PullRequest request, const oci::Progress& progress,
                  const std::stop_token& stop) {
  if (request.only_if_missing &&
      has_image(*parts_.home, image_scope_of(tenant), request.reference)) {
    return;
  }
  request.mirror = mirror_;
  if (const std::string name = normal_image_name(request.reference); has_recipe(name)) {
    // A tenant has no say in an image that all tenants get.
    build_from_recipe(
        name, tenant.is_administrator() ? request : oci::PullRequest{.only_if_missing = true},
        progress, stop);
    return;
  }
  const FairSemaphore::Turn turn = turns_.wait(tenant.name, stop);
  const std::shared_ptr<void> change = changing(request.reference);
  oci::pull_image(*parts_.home, request, maker_options(tenant, progress, stop));
  record_event(EventType::kCreated, tenant, request.reference);
}

void Images::build_from_recipe(const std::string& name, const oci::PullRequest& request,
                               const oci::Progress& progress, const std::stop_token& stop) {
  const Tenant administrator = Tenant::administrator();
  const FileLock alone =
      oci::lock_image_name(*parts_.home, name, maker_options(administrator, progress, stop));
  if (!request.only_if_missing || !has_image(*parts_.home, "", name)) {
    progress.log(fmt::format("building the image {}, once\n", name));
    BuildRequest build{.tag = name, .uses_cache = false, .registries = request.registries};
    for (const auto& [path, text] : kRecipeFiles) {
      if (Path(path).parent_path() == name) {
        build.files.emplace(Path(path).filename(), text);
      }
    }
    build.dockerfile = build.files.at("Dockerfile");
    build_as(administrator, build, /*is_public=*/true, progress, stop);
  }
}

void Images::build(const Tenant& tenant, const BuildRequest& request, const oci::Progress& progress,
                   const std::stop_token& stop) {
  build_as(tenant, request, has_recipe(normal_image_name(request.tag)) && tenant.is_administrator(),
           progress, stop);
}

void Images::build_as(const Tenant& tenant, const BuildRequest& request, bool is_public,
                      const oci::Progress& progress, const std::stop_token& stop) {
  const std::string name = checked_new_image_name(*parts_.home, request.tag);
  const std::shared_ptr<void> change = changing(name);
  const auto find_base = [&](const std::string& reference) {
    pull(tenant, {reference, request.registries, /*only_if_missing=*/true}, progress, stop);
    std::optional<ImageRecord> base =
        find_image_record(*parts_.home, image_scope_of(tenant), reference);
    if (!base) {
      fail(ErrorCode::kUnsupported,
           "a build cannot start from {}, which has no layers; debian:trixie is the closest",
           normal_image_name(reference));
    }
    return std::move(*base);
  };
  oci::ImageMaker maker(parts_.home->impl().store(), maker_options(tenant, progress, stop));
  // Only a service outlives the build, to use its cache.
  Builder builder(fleet_, tenant, request, parts_.kind == FleetKind::kService && !is_public, stop);
  ImageRecord record = build_image(builder, request, find_base, maker, progress);
  record.name = name;
  record.origin = "built";
  record.is_public = is_public;
  add_image_record(*parts_.home, std::move(record));
  record_event(EventType::kCreated, tenant, name);
}

void Images::import(const Tenant& tenant, const std::string& name, const oci::Source& archive,
                    const std::stop_token& stop) {
  checked_new_image_name(*parts_.home, name);
  const FairSemaphore::Turn turn = turns_.wait(tenant.name, stop);
  const std::shared_ptr<void> change = changing(name);
  oci::ImageMaker maker(parts_.home->impl().store(), maker_options(tenant, {}, stop));
  ImageRecord record = oci::import_archive(maker, archive);
  record.name = name;
  record.origin = "imported";
  record.is_public = tenant.is_administrator();
  add_image_record(*parts_.home, std::move(record));
  record_event(EventType::kCreated, tenant, name);
}

void Images::remove(const Tenant& tenant, const std::string& name) {
  const std::shared_ptr<void> change = changing(name);
  remove_image(*parts_.home, image_scope_of(tenant), name);
  record_event(EventType::kDeleted, tenant, name);
}

void Images::record_event(EventType type, const Tenant& tenant, const std::string& name) const {
  parts_.events.record(type, {.tenant = tenant, .details = {{"image", normal_image_name(name)}}});
}

PruneResult Images::prune(const Tenant& tenant, bool all, const std::stop_token& stop) {
  Builder::remove_caches(fleet_, tenant);
  Home::Impl& home = parts_.home->impl();
  PruneResult result;
  if (all) {
    const NamedFiles used = files_of_sandboxes_and_snapshots(home.store());
    for (const ImageRecord& record : ImageCatalog(home.store()).list(image_scope_of(tenant))) {
      if (!used.contains(record.image.name)) {
        remove(tenant, record.name);
        result.deleted.push_back(record.name);
      }
    }
  }
  if (tenant.is_administrator()) {
    FetchedLayers::remove_abandoned_pins(home.store());
  }
  // Another collection may be running, and may have begun too early.
  for (const Deadline deadline = Clock::now() + kPruneTimeout; Clock::now() < deadline;) {
    if (const std::optional<uint64_t> freed = home.collect_garbage(deadline, stop)) {
      result.freed_bytes = *freed;
      return result;
    }
    wait_ready(-1, 0, Clock::now() + std::chrono::milliseconds(100), stop);
  }
  parts_.has_garbage = true;
  return result;
}

}  // namespace hutch
