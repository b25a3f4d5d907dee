#include "service/fleet/builder.h"

#include "base/fail.h"
#include "base/text.h"
#include "hutch/processes.h"
#include "service/fleet/fleet.h"
#include "service/fleet/snapshots.h"

namespace hutch {
namespace {

constexpr uint64_t kBuilderDisk = 128 * kGiB;
// A cache that has grown past this is dropped, and the next build starts a new one.
constexpr uint64_t kMaxCacheSize = 32 * kGiB;
// No lease ends while the builder is in use, so this only ends one whose service was killed.
constexpr std::chrono::seconds kBuilderLease(60);
constexpr size_t kMaxShownOutput = 2000;

void remove_cache(Fleet& fleet, const Tenant& tenant, const std::string& name) try {
  fleet.snapshots().remove(tenant, name);
} catch (const Error& error) {
  if (error.code() != ErrorCode::kSnapshotNotFound) {
    throw;
  }
}

}  // namespace

Builder::Builder(Fleet& fleet, Tenant tenant, const BuildRequest& request, bool keeps_cache,
                 std::stop_token stop)
    : fleet_(fleet), tenant_(std::move(tenant)), stop_(std::move(stop)) {
  if (keeps_cache) {
    const Shape shape = request.shape.over(Shape());
    cache_name_ = fmt::format("{}{}cpu-{}MiB", kCachePrefix, shape.cpus, shape.memory / kMiB);
  }
  start(request);
  use_.emplace(*managed_);
}

Builder::~Builder() {
  try {
    managed_->stop();
  } catch (const Error& error) {
    fleet_.home().options().log(LogLevel::kWarning, "builder_not_stopped",
                                {{"reason", error.what()}});
  }
}

void Builder::start(const BuildRequest& request) {
  CreateRequest create{.shape = {request.shape.cpus, request.shape.memory, kBuilderDisk},
                       .snapshot = cache_name_,
                       .network = request.network,
                       .replaces_snapshot_network = true,
                       .labels = {{"hutch.build", request.tag}},
                       .lease = kBuilderLease};
  create.policy.idle_pause = {};
  try {
    managed_ = fleet_.create(tenant_, create, stop_);
  } catch (const Error& error) {
    if (!create.snapshot || !is_unusable_cache(error)) {
      throw;
    }
    create.snapshot.reset();
    managed_ = fleet_.create(tenant_, create, stop_);
  }
}

int Builder::run(std::vector<std::string> argv, const OnOutput& on_output) const {
  ProcessOutput output =
      managed_->sandbox().processes().stream({.argv = std::move(argv),
                                              .cwd = "/",
                                              .environment = {fmt::format("TMPDIR={}", kWork)},
                                              .user = "0"},
                                             stop_);
  output.wake_if_paused();
  while (const std::optional<OutputChunk> chunk = output.next()) {
    on_output(chunk->stream, chunk->bytes);
  }
  if (output.exit().out_of_memory) {
    fail(ErrorCode::kInvalidArgument, "the build ran out of memory; give it more with --memory");
  }
  return output.exit().code;
}

void Builder::run(std::vector<std::string> argv) const {
  std::string said;
  const std::string program = argv.front();
  const int code = run(std::move(argv), [&](OutputStream, std::string_view bytes) {
    said += bytes;
    said.erase(0, said.size() - std::min(said.size(), kMaxShownOutput));
  });
  if (code != 0) {
    fail(ErrorCode::kInvalidArgument, "{} failed in the build's sandbox: {}", program,
         escape(trim(said)));
  }
}

void Builder::save_cache() const try {
  if (cache_name_) {
    run({"rm", "-rf", kWork});
    remove_cache(fleet_, tenant_, *cache_name_);
    if (fleet_.snapshots().create(*managed_, cache_name_).stored_bytes > kMaxCacheSize) {
      remove_cache(fleet_, tenant_, *cache_name_);
    }
  }
} catch (const Error& error) {
  fleet_.home().options().log(LogLevel::kWarning, "build_cache_not_saved",
                              {{"reason", error.what()}});
}

void Builder::remove_caches(Fleet& fleet, const Tenant& tenant) {
  for (const SnapshotInfo& snapshot : fleet.snapshots().list(tenant)) {
    const CatalogEntry& entry = snapshot.entry;
    if (entry.tenant == tenant && entry.name.value_or("").starts_with(kCachePrefix)) {
      remove_cache(fleet, tenant, entry.id);
    }
  }
}

}  // namespace hutch
