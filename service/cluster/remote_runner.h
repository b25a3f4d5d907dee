#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "base/fifo_mutex.h"
#include "sandbox/lifecycle/activity.h"
#include "service/cluster/link.h"
#include "service/cluster/messages.h"
#include "service/cluster/nomad_launcher.h"

namespace hutch::cluster {

// A cluster's sandbox, as the service sees it. While the sandbox has a job, a Node runs it, and
// Nomad may move the job at any time. Without a job the sandbox is paused, and is only a Record.
// Its local folder caches the manifest and the job's name, so that a service can start without
// reading every record from the store.
//
// Only the service uses this class, and it cancels no change of state.
//
// Lock order: `state_change_`, then `mutex_`. The hooks are called under `state_change_` alone.
class RemoteRunner : public Runner {
 public:
  RemoteRunner(NomadLauncher& cluster, std::shared_ptr<Home> home, std::string id);

  void start(const Manifest& manifest, const ForkParent* parent,
             const std::stop_token& stop) override;
  void recover() override;

  Manifest manifest() const override;
  SandboxStatus status() override;
  SandboxFootprint footprint() const override;
  void set_hooks(SandboxHooks hooks) override;

  Call begin_call(const std::stop_token& stop) override;
  Fd connect(IfPaused if_paused, const std::stop_token& stop) override;
  bool is_stalled() const override { return is_stalled_; }
  uint64_t incarnation() const override { return incarnation_; }

  void begin_use() override;
  // The node tends the sandbox.
  void tend(const std::stop_token& /*stop*/) override {}
  void pause(PauseMode mode, const std::stop_token& stop) override;
  bool pause_if_idle(Clock::duration idle_time, const std::stop_token& stop) override;
  void wake(WakeMode mode, const std::stop_token& stop) override;
  bool wake_at_last_save(const std::string& snapshot_id, const std::stop_token& stop) override;
  void roll_back(const std::string& snapshot_id, const std::stop_token& stop) override;
  // The node compacts the layers at each save.
  void compact(const std::stop_token& /*stop*/) override {}
  void verify(const std::stop_token& stop) override;
  void stop() override;
  NetworkStatus network() override;
  void change_network(const std::function<void(network::Settings&)>& edit,
                      const std::stop_token& stop) override;
  Manifest save(const std::stop_token& stop) override;

 private:
  // Waits until the sandbox is not moving between nodes. Then calls `work` under `state_change_`,
  // with the link to the node, or with null if there is no job. Starts again if `work` finds that
  // the sandbox has left the node.
  void with_node(const std::function<void(NodeLink* node)>& work, const std::stop_token& stop = {});
  void poll_node(const std::stop_token& stop);

  // The rest are called under `state_change_`.
  void wake_now(WakeMode mode);
  bool pause_now(NodeLink& node, bool only_if_idle);
  NetworkStatus network_of(NodeLink* node) const;
  Secrets secrets_for(const network::Settings& settings) const;

  // Applies `edit` to the record, gives the sandbox a new job, and waits until a node serves it.
  void launch(const Records::Edit& edit);
  void await_first_report();
  void end_job(SandboxState state);
  // Brings the status up to date, and returns whether a node is ready for requests.
  bool refresh();
  void read_record();
  void apply_report(const Report& report);
  void apply_health(const Health& health);
  void note_loss(const std::string& loss);
  void finish_run();
  void drop_link();
  void cache_manifest(const Manifest& manifest);
  Path job_file() const { return folder_.path() / "job"; }
  void warn(std::string_view event, const std::string& detail) const;

  NomadLauncher& cluster_;
  const std::shared_ptr<Activity> activity_ = std::make_shared<Activity>();

  // Held through each request to the node and each change of state, and so across network calls.
  // It guards the members from here to `mutex_`, except the atomic ones.
  FifoMutex state_change_;
  SandboxHooks hooks_;
  std::string job_;
  // The holder that `link_` leads to.
  std::string holder_;
  std::unique_ptr<NodeLink> link_;
  // That holder's last report, from which its new traffic is counted. Empty after the service
  // restarts, since the last service has counted the traffic so far.
  std::optional<Report> report_;
  Health health_;
  std::string recorded_loss_;
  std::atomic<uint64_t> incarnation_ = 0;
  std::atomic<bool> is_stalled_ = false;
  // Why the last job could not start the sandbox, or why the last refresh() failed.
  std::optional<Error> last_error_;
  network::Traffic traffic_;
  Deadline next_job_check_;

  // Guards the three members below, so that status() never waits for the network. A writer holds
  // both locks, so a reader needs only one.
  mutable std::mutex mutex_;
  SandboxStatus status_{.state = SandboxState::kPaused};
  SandboxFootprint footprint_;
  Manifest manifest_;

  // Calls refresh() every second while the sandbox has a job.
  std::jthread poller_;
};

}  // namespace hutch::cluster
