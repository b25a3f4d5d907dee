#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hutch/error.h"
#include "sandbox/store/manifest.h"
#include "service/cluster/bucket.h"

namespace hutch::cluster {

using Time = std::chrono::system_clock::time_point;

// The truth about one sandbox of a cluster.
struct Record {
  // Its last save. Until a node has first started it, this has a shape and no layers.
  Manifest manifest;
  Time saved;

  // The job that is to run it. With none, it is paused.
  std::string job;
  // That job is to boot its disk, and drop its memory.
  bool is_cold = false;
  // Why the last job could not start it.
  std::optional<Error> failure;

  // Random, and that of the one process that may run it. See FencingLease.
  std::string holder;
  Time renewed;
  // Where the holder serves it, once it does.
  std::string node;
  std::string address;

  // What it lost when a holder last vanished.
  std::string loss;

  bool has_layers() const { return !manifest.image.name.empty(); }
};

// Throws kSnapshotDamaged, or kUnsupported for a later version, naming `origin`.
Record parse_record(const std::string& text, const std::string& origin);

// The records, as JSON under sandboxes/ in the bucket. Safe from many threads and machines.
class Records {
 public:
  using Edit = std::function<void(Record&)>;

  explicit Records(const Bucket& bucket) : bucket_(bucket) {}

  std::vector<std::string> ids() const { return bucket_.list("sandboxes"); }
  std::optional<Record> find(const std::string& id) const;
  // This and change() throw kSandboxNotFound.
  Record read(const std::string& id) const;

  void create(const std::string& id, const Record& record) const;
  // Atomically: `edit` is called again if another change came between. What it throws cancels it.
  Record change(const std::string& id, const Edit& edit) const;
  void remove(const std::string& id) const;

 private:
  Bucket::Object require(const std::string& id) const;
  Record parse(const std::string& id, const std::string& text) const;

  const Bucket& bucket_;
};

}  // namespace hutch::cluster
