#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <random>
#include <thread>

#include "guest-agent/files/file_service.h"
#include "guest-agent/server.h"
#include "hutch/files.h"
#include "hutch/processes.h"
#include "sandbox/guest/connections.h"

namespace hutch {

std::string random_bytes(size_t size, unsigned seed);

// The agent's own server and file service in a temporary folder, and the host's client of them.
// It starts no process: a test scripts the replies to those requests.
class AgentRig {
 public:
  explicit AgentRig(agent::Dispatcher script = {}, AgentTimeouts timeouts = {});
  ~AgentRig();

  // From now on each new stream breaks after a random number of bytes, up to `max_bytes`, in one
  // direction or the other. What was under way is lost, as in a snapshot.
  void cut_streams(unsigned seed, size_t max_bytes);

  // The agent forgets all its calls, as after a rollback.
  void forget_calls();

  const Path& workspace() const { return workspace_; }
  GuestFiles files() const { return GuestFiles(connections_); }
  GuestProcesses processes() const { return GuestProcesses(connections_); }
  Fd connect();

  int streams_made() const { return streams_made_; }
  int streams_that_waited() const { return streams_that_waited_; }
  long calls_in_flight() const { return in_flight_.use_count() - 1; }

 private:
  class Link;

  void make_server();

  Path folder_;
  Path workspace_;
  agent::Dispatcher script_;
  EventLoop loop_;
  agent::Users users_;
  agent::LaunchPlanner planner_;
  agent::Workers workers_{loop_};
  agent::FileService file_service_;
  std::optional<agent::Server> server_;
  std::jthread loop_thread_;

  std::mutex mutex_;
  std::mt19937 random_;
  size_t max_bytes_ = 0;
  std::list<std::jthread> wires_;
  std::atomic<int> streams_made_ = 0;
  std::atomic<int> streams_that_waited_ = 0;
  GuestLink::Call in_flight_ = std::make_shared<int>();
  std::shared_ptr<AgentConnections> connections_;
};

}  // namespace hutch
