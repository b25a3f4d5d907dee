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
  // The node's layers are in a folder of their own inside it.
  HomeOptions home;
  std::string sandbox_id;
  std::string job;
  std::string node_name;
  // Where the service is to connect, and a socket that listens there.
  std::string address;
  Fd listener;
};

// One run of a cluster's sandbox, in the job that a scheduler has placed on this machine. The
// methods after run() are the service's requests, and are safe from many threads.
class Node {
 public:
  explicit Node(NodeOptions options);

  // Takes the sandbox from the store, and serves it until it is paused, stopped or given to another
  // job. If `stop` comes first, it saves the sandbox for the next node.
  void run(const std::stop_token& stop);

  const std::string& job() const { return options_.job; }
  Report report(const Secrets& secrets);
  Condition condition();
  Fd connect_to_agent(const std::stop_token& stop);
  void begin_use();
  // Returns whether it did. Only the node's gateway knows whether the guest awaits an answer.
  bool pause(bool only_if_idle);
  Manifest save();
  void wake(WakeMode mode);
  // Of a sandbox that has crashed, which stays as it is. Its layers are in the store.
  Manifest newest_disk();
  NetworkStatus network() { return sandbox_.network(); }
  void set_network(const network::Settings& settings, const Secrets& secrets);
  void renew();

 private:
  Path holder_file(const std::string& id) const;
  // Whether that sandbox's folder here is as the record's holder has left it.
  bool has_files_of_holder(const std::string& id, const Record& record) const;
  void claim_files() const;
  std::optional<Manifest> salvage_leftover() const;
  void take_up_leftover(Record& record);
  // Spares those whose job may yet come back for them.
  void clear_leftovers() const;

  void start(const Record& record);
  void use_own_image(const Shape& shape) const;
  Manifest from_template(const Manifest& request) const;
  void serve(const std::stop_token& stop);
  void hand_over();
  void hold_guest_unless_sure();
  // Hold the store. Returns the manifest as the record is to have it.
  Manifest push(Manifest manifest) const;
  void keep_secrets(const Secrets& secrets) const;
  void log(LogLevel level, std::string_view event, const std::string& detail) const;

  void require_sure() const;
  // Throws unless the sandbox is here to stay, and its guest is not held.
  std::unique_lock<FifoMutex> take_turn();

  // These are called with the turn.
  Manifest push_layers();
  // With the layers of a save that is newer than the record's.
  void publish(const Manifest& manifest, const Records::Edit& edit);
  void resume();

  NodeOptions options_;
  const Bucket bucket_;
  const LayerStore layer_store_;
  const Records records_;
  FencingLease lease_;
  const std::shared_ptr<Home> home_;
  Lifecycle sandbox_;

  FifoMutex state_change_;
  bool is_handing_over_ = false;
  // There is no more for this job to do.
  std::atomic<bool> is_leaving_ = false;
  // A pause failed at its last step, and may be in the record all the same.
  std::atomic<bool> must_resume_ = false;
  bool is_holding_guest_ = false;
};

}  // namespace hutch::cluster
