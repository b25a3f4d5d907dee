#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "sandbox/lifecycle/lifecycle.h"
#include "service/cluster/fencing_lease.h"
#include "service/cluster/layer_store.h"
#include "service/cluster/messages.h"

namespace hutch::cluster {

struct NodeOptions {
  Config config;
  // The node keeps its files in the folder node/ of this home.
  HomeOptions home;
  std::string sandbox_id;
  std::string job;
  std::string node_name;
  // Where the service is to connect, and a socket that listens there.
  std::string address;
  Fd listener;
};

// One run of a cluster's sandbox, in the job that Nomad has placed on this machine. The methods
// after run() serve the requests of messages.h, and are safe from many threads.
//
// Lock order: `state_change_`, then either the locks of `sandbox_` or the lease's mutex. Renewing
// the lease and fencing the guest do not take `state_change_`, so a long upload delays neither.
class Node {
 public:
  explicit Node(NodeOptions options);

  // Takes the sandbox from the store, and serves it until it is paused, stopped or given to another
  // job. If `stop` comes first, it saves the sandbox for the next node.
  void run(const std::stop_token& stop);

  const std::string& job() const { return options_.job; }
  Report report(const Secrets& secrets);
  Health health();
  Denials take_denials();
  std::string console_log() { return sandbox_.console_log({}); }
  Fd connect_to_agent(const std::stop_token& stop);
  void begin_use();
  // Returns whether it paused. The node has the last word on idleness, because only its gateway
  // knows whether the guest is waiting for a reply from the network.
  bool pause(bool only_if_idle);
  Manifest save();
  void wake(WakeMode mode);
  // Uploads a crashed sandbox's newest disk, and returns its manifest. The sandbox stays crashed.
  Manifest newest_disk();
  NetworkStatus network() { return sandbox_.network(); }
  void set_network(const network::Settings& settings, const Secrets& secrets);
  void renew();

 private:
  Path holder_file(const std::string& id) const;
  // Whether this machine has that sandbox's files as the record's holder left them.
  bool has_files_of_holder(const std::string& id, const Record& record) const;
  void claim_files() const;
  std::optional<Manifest> salvage_leftover() const;
  void recover_leftover(Record& record);
  // Deletes what killed jobs left here, unless Nomad may still restart the job on this machine.
  void clear_leftovers() const;

  void start(const Record& record);
  void use_own_image(const Shape& shape) const;
  Manifest from_template(const Manifest& request) const;
  void serve(const std::stop_token& stop);
  void hand_over();
  void fence_guest_if_needed();
  // Uploads the layers, and returns the manifest with its CPU class. The caller holds the Store.
  Manifest push(Manifest manifest) const;
  void note_denial(const network::Denial& denial);
  void store_secrets(const Secrets& secrets) const;
  void log(LogLevel level, std::string_view event, const std::string& detail) const;

  void require_valid_lease() const;
  // Locks `state_change_`. Throws if the sandbox is leaving this node, or the lease is not valid.
  std::unique_lock<FifoMutex> lock_for_request();

  // These three are called under `state_change_`, or before the server starts.
  Manifest push_layers();
  // Makes `manifest`, whose layers have been pushed, the record's last save.
  void publish(const Manifest& manifest, const Records::Edit& edit);
  void resume();

  NodeOptions options_;
  const Bucket bucket_;
  const LayerStore layer_store_;
  const Records records_;
  FencingLease lease_;
  const std::shared_ptr<Home> home_;
  // Guards the denials that wait for the next report. Nothing is taken under it.
  std::mutex denials_mutex_;
  Denials denials_;
  Lifecycle sandbox_;

  // Held through each change of the sandbox's state. It guards `is_handing_over_`.
  FifoMutex state_change_;
  bool is_handing_over_ = false;
  // There is no more for this job to do.
  std::atomic<bool> is_leaving_ = false;
  // A pause could not be published. The write may have reached the store even so, and the guest
  // stays paused until a renewal shows that it did not.
  std::atomic<bool> must_resume_ = false;
  // Only the thread of fence_guest_if_needed() uses it.
  bool is_guest_fenced_ = false;
};

}  // namespace hutch::cluster
