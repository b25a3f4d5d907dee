#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>

#include "api/e2b/build_log.h"
#include "api/e2b/recipe.h"
#include "base/thread_pool.h"
#include "service/fleet/fleet.h"
#include "service/fleet/name_locks.h"

namespace hutch::api::e2b {

struct Build {
  std::string id;
  Tenant tenant;
  std::string name;
  std::vector<std::string> tags;
  ShapeRequest shape;
  Deadline registered = Clock::now();
  BuildLog log = {};
};

// The builds of templates that are waiting for their recipe, are running, or have lately ended.
// They are in memory only: a restart cancels them. Safe from many threads.
class Builds {
 public:
  explicit Builds(Fleet& fleet) : fleet_(fleet) {}
  ~Builds() { stop_.request_stop(); }

  // Throws kTooManyRequests.
  void add(const std::shared_ptr<Build>& build);
  std::shared_ptr<Build> find(const Tenant& tenant, const std::string& id) const;
  // In the background. Builds of one name take turns, so that all but the first find it built.
  // `permit` is held until the build ends.
  void start(const std::shared_ptr<Build>& build, Recipe recipe, std::shared_ptr<void> permit);
  // Returns whether a build of that name was running.
  bool wait_for(const Tenant& tenant, const std::string& name, const std::stop_token& stop);

  // Held for a moment, while the versions of a name change.
  [[nodiscard]] NameLocks::Lock lock_name(const Tenant& tenant, const std::string& name) {
    return {version_locks_, tenant, name};
  }

 private:
  using List = std::vector<std::shared_ptr<Build>>;

  void run(Build& build, const Recipe& recipe);

  Fleet& fleet_;
  NameLocks turns_;
  NameLocks version_locks_;
  std::stop_source stop_;

  // Guards by_tenant_, whose lists are oldest first. Only a BuildLog's lock is taken under it.
  mutable std::mutex mutex_;
  std::condition_variable_any ended_;
  std::map<Tenant, List> by_tenant_;

  // Last, since its jobs use all the rest.
  ThreadPool threads_;
};

}  // namespace hutch::api::e2b
