#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/host_clock.h"
#include "hutch/error.h"
#include "sandbox/store/manifest.h"
#include "service/cluster/object_store.h"

namespace hutch::cluster {

// The authoritative state of one sandbox of a cluster. The service and the nodes all change it.
struct Record {
  // The sandbox's last save. Until a node first starts the sandbox, it has a shape, perhaps an
  // image, and no disk.
  Manifest manifest;
  Time saved;

  // The Nomad job that is to run the sandbox. Empty while the sandbox is paused.
  std::string job;
  // Whether that job is to boot the saved disk, and drop the saved memory.
  bool is_cold = false;
  // Why the last job could not start the sandbox.
  std::optional<Error> failure;

  // The random id of the one process that may run the sandbox. See FencingLease.
  std::string holder;
  Time renewed;
  // Where the holder serves the sandbox. Empty until the guest has started.
  std::string node;
  std::string address;

  // For the user: what the sandbox lost when a holder last vanished.
  std::string loss;

  bool has_layers() const { return !manifest.disk.empty(); }
};

// Throws kSnapshotDamaged, or kUnsupported for a later version, naming `origin`.
Record parse_record(const std::string& text, const std::string& origin);

// The records, as JSON under sandboxes/ in the store. Safe from many threads and machines.
class Records {
 public:
  using Edit = std::function<void(Record&)>;

  explicit Records(const ObjectStore& store) : store_(store) {}

  std::vector<std::string> ids() const { return store_.list("sandboxes"); }
  std::optional<Record> find(const std::string& id) const;
  // This and change() throw kSandboxNotFound.
  Record read(const std::string& id) const;

  void create(const std::string& id, const Record& record) const;
  // Reads, edits and writes the record atomically. If another write comes in between, `edit` is
  // called again, on the newer record. If `edit` throws, nothing is written. If that other write
  // follows one of ours whose reply was lost, the newer record has been edited once already.
  Record change(const std::string& id, const Edit& edit) const;
  void remove(const std::string& id) const;

 private:
  ObjectStore::Object require(const std::string& id) const;
  Record parse(const std::string& id, const std::string& text) const;

  const ObjectStore& store_;
};

}  // namespace hutch::cluster
