#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "sandbox/cluster/depot.h"
#include "sandbox/cluster/messages.h"
#include "sandbox/cluster/tenure.h"
#include "sandbox/lifecycle/lifecycle.h"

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
  Fd connect_to_agent(const std::stop_token& stop);
  void begin_use();
  void pause();
  Manifest checkpoint();
  void wake(WakeMode mode);
  NetworkStatus network() { return sandbox_.network(); }
  void set_network(const network::Settings& settings, const Secrets& secrets);
  void renew();

 private:
  void clear_leftovers() const;
  void start(const Record& record);
  void use_own_image(const Shape& shape) const;
  Manifest from_template(const Manifest& request) const;
  void serve(const std::stop_token& stop);
  void hand_over();
  void hold_guest_unless_sure();
  void keep_secrets(const Secrets& secrets) const;
  void log(LogLevel level, std::string_view event, const std::string& detail) const;

  void require_sure() const;
  // Throws unless the sandbox is here to stay, and its guest is not held.
  std::unique_lock<Turns> take_turn();

  // These are called with the turn.
  Manifest push_layers();
  // With the layers of a save that is newer than the record's.
  void publish(const Manifest& manifest, const Records::Edit& edit);
  void resume();

  NodeOptions options_;
  const Bucket bucket_;
  const Depot depot_;
  const Records records_;
  Tenure tenure_;
  const std::shared_ptr<Home> home_;
  Lifecycle sandbox_;
  Fd folder_lock_;

  Turns turns_;
  bool is_handing_over_ = false;
  // There is no more for this job to do.
  std::atomic<bool> is_leaving_ = false;
  // A pause failed at its last step, and may be in the record all the same.
  std::atomic<bool> must_resume_ = false;
  bool is_holding_guest_ = false;
};

}  // namespace hutch::cluster
