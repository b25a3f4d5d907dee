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
#include "hutch/secrets.h"

namespace hutch {

// What becomes of a running monitor when its owner goes away.
enum class MonitorLifetime {
  kTiedToSupervisor,
  // It runs on, and Sandbox::open() adopts it.
  kDetached,
};

struct HomeOptions {
  // Made if it is missing.
  Path path;
  Assets assets = Assets::installed();
  MonitorLifetime monitor_lifetime = MonitorLifetime::kTiedToSupervisor;
  // Lower-case letters or digits to put before the id of each sandbox, snapshot and volume made
  // through this object, so that a program can tell its own from those of others in the same
  // folder.
  std::string id_prefix;
  // A cgroup v2 folder whose children have the cpu, memory and pids controllers. Each monitor then
  // gets a child that holds it to its shape. Without one, monitors stay in the caller's cgroup.
  Path cgroup;
  // For each disk of each sandbox. Zero means no limit.
  uint64_t disk_bytes_per_second = 0;
  uint64_t disk_operations_per_second = 0;
  // Monitors go without namespaces and seccomp. Only for guests that are trusted.
  bool unconfined = false;
  Log log;
  network::Site network;
  // 2, 3 or 4 to offer guests no instruction beyond that level of x86-64, so that they can wake on
  // other kinds of host. With 0 they get all that this one has.
  uint8_t cpu_level = 0;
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

  // Every sandbox that has not been stopped.
  std::vector<std::string> sandbox_ids() const;

  // Snapshots are made by Sandbox::snapshot().
  std::vector<std::string> snapshot_ids() const;
  void remove_snapshot(const std::string& id);
  // The bytes in its layers, apart from those of its image and template.
  uint64_t snapshot_bytes(const std::string& id) const;
  // Hashes all its contents. Throws kSnapshotDamaged, naming the file.
  void verify_snapshot(const std::string& id) const;

  // Makes an empty, durable disk and returns its id. While one sandbox runs with it as a writer, or
  // any number as readers, a start, a wake or a removal that conflicts throws kVolumeInUse.
  std::string create_volume(uint64_t size);
  std::vector<std::string> volume_ids() const;
  void remove_volume(const std::string& id);
  uint64_t volume_bytes(const std::string& id) const;

  // Deletes the layers that nothing refers to, and returns the bytes freed. It does nothing while
  // a snapshot is being written, so call it from time to time.
  uint64_t collect_garbage();

  // Hashes every stored file as the disk has it, at no more than that speed, and logs each one that
  // is damaged. Returns how many are. Throws kCancelled at a stop.
  size_t scrub(uint64_t bytes_per_second, const std::stop_token& stop = {});

  // For a sandbox's network settings to name.
  network::Secrets& secrets() const;

  // For Hutch's own programs. No public header defines these types.
  struct Backends;
  class Impl;
  Home(HomeOptions options, Backends backends);
  Impl& impl() const { return *impl_; }

 private:
  HomeOptions options_;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hutch
