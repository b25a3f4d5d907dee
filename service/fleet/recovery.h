#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "service/fleet/worker_pool.h"

namespace hutch {

class Catalog;
class Home;
class Sandbox;
struct FleetParts;

// Reopens what the last service left, and reconciles the database with the Home. The files of a
// sandbox, snapshot or volume are made before its row, and deleted before its row. So:
//
// - A row whose files are gone is erased.
// - Files without a row may hold someone's work, since the row may have been lost. They go to the
//   administrator, under the name "recovered-ID".
// - But a sandbox that provably never served a call is stopped: a spare, or an unfinished start.
// - If the database is stale, any lease or retention may be out of date, so all are removed.
//
// What other programs made in the same Home is left alone.
class Recovery {
 public:
  // Sandboxes that have monitors are reopened side by side. This returns once all are, or those
  // that are left seem stuck, and goes on with those. The destructor waits for them.
  explicit Recovery(FleetParts& parts);

  // Begins the steps that have failed again, each once in a while.
  void retry();
  void finish() { workers_.finish(); }

 private:
  struct Step {
    Tenant tenant;
    std::function<void()> run;
  };

  // `id` is that of the step's sandbox, snapshot or volume.
  void attempt(const std::string& id, const Step& step);
  void recover_catalog(Catalog& catalog, const std::vector<std::string>& ids);
  void recover_sandboxes();

  FleetParts& parts_;
  // Guards failed_. It is taken before the locks of workers_.
  std::mutex mutex_;
  std::map<std::string, Step> failed_;
  WorkerPool workers_;
};

// Null for a sandbox whose create never finished. Opening such a sandbox deletes it.
std::shared_ptr<Sandbox> open_if_made(const std::shared_ptr<Home>& home, const std::string& id);

}  // namespace hutch
