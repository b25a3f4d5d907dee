#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hutch/files.h"
#include "hutch/process_types.h"
#include "service/fleet/images.h"
#include "service/fleet/managed_sandbox.h"

namespace hutch {

// The snapshots whose names begin with this are caches, which a prune deletes.
inline constexpr std::string_view kCachePrefix = "hutch-build-cache-";

// For the failure of a create from a cache: whether the build should do without that one.
inline bool is_unusable_cache(const Error& error) {
  using enum ErrorCode;
  const ErrorCode code = error.code();
  return code == kSnapshotNotFound || code == kSnapshotDamaged || code == kCpuMismatch;
}

// The tenant's sandbox that one build runs in, which is stopped with this object. It starts from a
// snapshot of the tenant's last builder of the same shape, which is the cache of steps.
class Builder {
 public:
  // The root disk, mounted once more, since buildah's overlays cannot lie on the sandbox's own.
  // That one has upper/ and work/ there.
  static constexpr const char* kDisk = "/mnt/disk";
  // Emptied for each build.
  static constexpr const char* kWork = "/mnt/disk/build";

  Builder(Fleet& fleet, Tenant tenant, const BuildRequest& request, bool keeps_cache,
          std::stop_token stop);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  using OnOutput = std::function<void(OutputStream stream, std::string_view bytes)>;
  // As root. Returns the exit code.
  int run(std::vector<std::string> argv, const OnOutput& on_output) const;
  // The same, but throws with its output if it fails.
  void run(std::vector<std::string> argv) const;
  // With root's rights.
  GuestFiles files() const { return managed_->sandbox().files().as_user("0"); }
  const std::stop_token& stop_token() const { return stop_; }

  // Failing to save a cache fails no build.
  void save_cache() const;
  static void remove_caches(Fleet& fleet, const Tenant& tenant);

 private:
  void start(const BuildRequest& request);

  Fleet& fleet_;
  const Tenant tenant_;
  const std::stop_token stop_;
  std::optional<std::string> cache_name_;
  std::shared_ptr<ManagedSandbox> managed_;
  std::optional<ManagedSandbox::Use> use_;
};

}  // namespace hutch
