#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "hutch/assets.h"
#include "hutch/log.h"
#include "hutch/network.h"
#include "hutch/path.h"
#include "hutch/sandbox_types.h"
#include "hutch/secrets.h"

namespace hutch {

// What becomes of a running monitor when its supervisor, the program that has the Sandbox object,
// destroys that object or ends.
enum class MonitorLifetime {
  // Destroying the object pauses the sandbox. If the program ends without that, however it ends, so
  // does the monitor, and the sandbox has crashed.
  kTiedToSupervisor,
  // The monitor keeps running, and Sandbox::open() adopts it.
  kDetached,
};

inline constexpr uint64_t kDefaultTemplateBudget = uint64_t{16} << 30;

struct HomeOptions {
  // The home's folder, which is made if it is missing.
  Path path;
  Assets assets = Assets::installed();
  MonitorLifetime monitor_lifetime = MonitorLifetime::kTiedToSupervisor;
  // Lower-case letters or digits to put before the id of each sandbox, snapshot and volume made
  // through this object, so that a program can tell its own from those of others in the same
  // folder.
  std::string id_prefix;
  // A cgroup v2 folder whose children have the cpu, memory and pids controllers. Each monitor then
  // gets a child cgroup that limits it to its Shape. If empty, monitors stay in the caller's
  // cgroup.
  Path cgroup;
  // Rate limits for each disk of each sandbox. Zero means no limit.
  uint64_t disk_bytes_per_second = 0;
  uint64_t disk_operations_per_second = 0;
  // Runs monitors without namespaces and seccomp. Use it only for guests that you trust.
  bool unconfined = false;
  Log log;
  network::Site network;
  // 2, 3 or 4 offers guests no instruction beyond that level of x86-64, so that they can wake on
  // other kinds of host. 0 offers all the features of this host's CPU that Hutch supports.
  uint8_t cpu_level = 0;
  // Calls collect_garbage() in the background when there may be some, and when the Home is
  // destroyed.
  bool collects_garbage = true;
  // The disk space for templates. Past it, a collection deletes the least recently used, which are
  // made again when they are next needed.
  uint64_t template_budget = kDefaultTemplateBudget;
  // Guests that map one file can tell by timing which of its pages the others read. So unless this
  // is set, the sandboxes of each SandboxOptions::image_scope but the empty one get their own
  // copies of images and templates, which count against `template_budget`.
  bool shares_pages = false;
};

// $HUTCH_HOME, or else hutch/ in the user's state folder.
Path default_home_path();

// A folder of sandboxes, snapshots, templates and volumes, and of the layers that they share.
// Safe from many threads, and many processes may share one.
class Home {
 public:
  explicit Home(HomeOptions options);
  ~Home();

  const HomeOptions& options() const { return options_; }

  // The sandboxes that have all these labels, in the order of their ids. It opens none of them, so
  // it works on those that other programs have open.
  std::vector<SandboxSummary> sandboxes(const Labels& labels = {}) const;
  // Every sandbox that has not been stopped.
  std::vector<std::string> sandbox_ids() const;

  // Snapshots are made by Sandbox::snapshot().
  std::vector<std::string> snapshot_ids() const;
  void remove_snapshot(const std::string& id);
  // The size of the snapshot's layers, without those of its image and template.
  uint64_t snapshot_bytes(const std::string& id) const;
  // Hashes all the snapshot's files. Throws kSnapshotDamaged, naming the file.
  void verify_snapshot(const std::string& id, const std::stop_token& stop = {}) const;

  // Makes an empty, durable disk and returns its id. A volume has one running writer or any number
  // of running readers: a start, a wake or a removal that breaks this rule throws kVolumeInUse.
  std::string create_volume(uint64_t size);
  std::vector<std::string> volume_ids() const;
  void remove_volume(const std::string& id);
  // The next sandbox to start or wake with the volume as its writer grows the file system.
  void grow_volume(const std::string& id, uint64_t size);
  // The space that the volume takes on the host's disk.
  uint64_t volume_bytes(const std::string& id) const;

  // Deletes the layers that nothing refers to, and the ephemeral and half-made sandboxes of
  // programs that were killed. Returns the bytes freed from layers, which it leaves alone if a
  // start or a save that is under way, in any process, has not ended after a second.
  uint64_t collect_garbage(const std::stop_token& stop = {});

  // Reads every stored file from the disk, at no more than `bytes_per_second`, and checks its hash.
  // Logs each damaged file, and returns their number. Throws kCancelled if a stop is requested.
  size_t scrub(uint64_t bytes_per_second, const std::stop_token& stop = {});

  // The secrets that this home's sandboxes can use. The reference is valid as long as the Home.
  network::Secrets& secrets() const;

  // For Hutch's own programs: no public header defines these types, and libhutch does not export
  // this constructor.
  struct Backends;
  class Impl;
  Home(HomeOptions options, Backends backends);
  Impl& impl() const { return *impl_; }

 private:
  HomeOptions options_;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hutch
