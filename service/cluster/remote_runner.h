#pragma once

#include <atomic>
#include <condition_variable>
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
// A caller's stop token ends its waiting, but no change of state that has begun: a client that
// retries with a short timeout would otherwise never see a slow wake end. stop() ends both.
//
// Lock order: `stop_gate_`, `state_change_`, `idle_pause_gate_`, `mutex_`. The hooks are called
// under `state_change_`, and never under `mutex_`.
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
  // Joins the poller of a sandbox that has paused. The node tends the guest.
  void tend(const std::stop_token& stop) override;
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
  // Empty without a job, since a node keeps nothing of a sandbox that has left it.
  std::string console_log(const std::stop_token& stop) override;

 private:
  // `node` is null if there is no job. `stop` fires for the caller's token, and for stop().
  using Work = std::function<void(NodeLink* node, const std::stop_token& stop)>;

  struct FailedWake {
    Error error;
    WakeMode mode;
    Deadline ended;
  };

  // Waits until the sandbox is not moving between nodes, and calls `work` under `state_change_`.
  // Starts again if `work` finds that the sandbox has left the node, or if a stop() that went ahead
  // of it has failed.
  void with_node(const Work& work, const std::stop_token& stop);
  // One attempt of that, for a call that began at `arrived`. Returns whether it called `work`.
  bool try_with_node(const Work& work, Deadline arrived, const std::stop_token& stop);
  void poll_node(const std::stop_token& stop);

  // The rest are called under `state_change_`.
  // Wakes a paused sandbox, or a crashed one on its `node`. If the same wake has failed since the
  // caller `arrived`, throws that failure instead.
  void wake_now(NodeLink* node, WakeMode mode, Deadline arrived, const std::stop_token& stop);
  bool pause_now(NodeLink& node, bool only_if_idle);
  // A request that only stop() cuts short.
  std::string ask(NodeLink& node, const char* verb, std::string_view body = {}) const;
  TunnelClaims::Claim claim_tunnel() const;
  void start_polling();
  NetworkStatus network_of(NodeLink* node) const;
  Secrets secrets_for(const network::Settings& settings) const;

  // Applies `edit` to the record, gives the sandbox a new job, and waits until a node serves it.
  void launch(const Records::Edit& edit);
  void await_first_report();
  void end_job(SandboxState state);
  // Brings the status up to date, and returns whether a node is ready for requests.
  bool refresh();
  void read_record();
  void pass_on(const Denials& denials) const;
  void apply_report(const Report& report);
  void apply_health(const Health& health);
  void note_loss(const std::string& loss);
  void finish_run();
  void drop_link();
  void cache_manifest(const Manifest& manifest);
  Path job_file() const { return folder_.path() / kJobFile; }
  void warn(std::string_view event, const std::string& detail) const;

  NomadLauncher& cluster_;
  const std::shared_ptr<Activity> activity_ = std::make_shared<Activity>();

  // stop() holds the gate, and fires `preemption_`. That drives every call out of `state_change_`
  // and its queue, and back to the gate. `preemption_` is replaced under both locks.
  FifoMutex stop_gate_;
  std::stop_source preemption_;
  // Held from the finding that the sandbox is idle to the end of that pause. New calls wait for it,
  // and not for `state_change_`, which a snapshot holds through its upload.
  FifoMutex idle_pause_gate_;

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
  Deadline last_error_time_;
  std::optional<FailedWake> failed_wake_;
  TunnelClaims::Claim tunnel_;
  network::Traffic traffic_;
  Deadline next_job_check_;

  // Guards the three members below, so that status() never waits for the network. A writer holds
  // both locks, so a reader needs only one.
  mutable std::mutex mutex_;
  SandboxStatus status_{.state = SandboxState::kPaused};
  SandboxFootprint footprint_;
  Manifest manifest_;
  // Signalled when `status_.state` changes.
  std::condition_variable_any state_changed_;

  // Calls refresh() every second while the sandbox has a job. Guarded by `state_change_`.
  std::jthread poller_;
};

}  // namespace hutch::cluster
