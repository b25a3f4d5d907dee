#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hutch/sandbox_types.h"
#include "service/fleet/record.h"

// The plain values that go into a Fleet and come out of one. The Fleet checks every field.

namespace hutch {

struct MountRequest {
  // A name or an id.
  std::string volume;
  std::string path;
  bool read_only = false;
};

// What is left out is as in the default shape, or in the snapshot that a sandbox starts from.
struct ShapeRequest {
  std::optional<uint32_t> cpus;
  std::optional<uint64_t> memory;
  std::optional<uint64_t> disk;
  std::optional<std::string> image;

  Shape over(const Shape& base) const {
    return {cpus.value_or(base.cpus), memory.value_or(base.memory), disk.value_or(base.disk),
            image.value_or(base.image)};
  }
};

struct CreateRequest {
  std::optional<std::string> name;
  ShapeRequest shape;
  // The name or id of a snapshot to start from. Only a cold boot can change its vCPUs and memory.
  std::optional<std::string> snapshot;
  std::vector<MountRequest> volumes;
  std::map<std::string, std::string> environment;
  bool cold_boot = false;
  // Empty for an unplugged sandbox. The fleet sets `secret_scope` to the tenant.
  std::optional<network::Settings> network = network::Settings();
  // See SandboxOptions.
  bool replaces_snapshot_network = false;
  Labels labels;
  Policy policy;
  std::optional<std::chrono::seconds> lease;
  // If above 0: take a spare sandbox with these options if there is one, and keep this many ready.
  uint32_t spares = 0;
  // See SandboxOptions.
  std::string user = {};
  bool entrypoint = false;
  // Whether to pull an image that the tenant lacks.
  bool pulls = true;
};

// Copies have their parent's tenant, policy and labels, and no name. If the parent is named and has
// no retention, the copies get kKeepUnnamed.
struct ForkRequest {
  uint32_t count = 1;
  // Added to the parent's labels, replacing those with the same key.
  Labels labels;
  std::optional<std::chrono::seconds> lease;
};

// What is left out stays as it is. An inner optional that is empty removes the setting.
struct UpdateRequest {
  std::map<std::string, std::optional<std::string>> labels;
  PolicyChange policy;
  std::optional<std::optional<std::chrono::seconds>> lease;
};

inline constexpr size_t kMaxPageSize = 1000;

struct SandboxInfo;

struct ListQuery {
  // A sandbox must have all of these.
  Labels labels;
  std::optional<SandboxState> state;
  size_t limit = 100;
  // The `next_cursor` of the page before.
  std::optional<std::string> cursor;
  bool is_newest_first = false;
  // If it is set, a sandbox must also pass this.
  std::function<bool(const SandboxInfo&)> filter = {};
  // For the administrator, who otherwise gets every tenant's.
  std::optional<Tenant> tenant = {};
};

struct MountInfo {
  std::string volume_id;
  std::string volume_name;
  std::string path;
  bool read_only = false;
};

struct LeaseInfo {
  std::chrono::seconds term{};
  Time ends;
};

struct SandboxInfo {
  SandboxRecord record;
  Shape shape;
  SandboxStatus status;
  std::vector<MountInfo> volumes;
  std::optional<LeaseInfo> lease;
  // When retention will delete it, unless it runs again.
  std::optional<Time> kept_until;
};

struct SandboxPage {
  std::vector<SandboxInfo> sandboxes;
  std::optional<std::string> next_cursor;
};

}  // namespace hutch
