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

// A cluster's sandbox, as its service sees it. While it has a job, a Node runs it, and Nomad may
// move that at any time. Without one it is paused, and is only a Record. Its folder holds a copy of
// its manifest and its job's name, so that a service starts without asking the store about each.
class RemoteRunner : public Runner {
 public:
  RemoteRunner(NomadLauncher& cluster, std::shared_ptr<Home> home, std::string id);

  void start(const Manifest& manifest, const Runner* forked) override;
  void recover() override;

  Manifest manifest() const override;
  SandboxStatus status() override;
  SandboxFootprint footprint() const override;
  void set_hooks(SandboxHooks hooks) override;

  Call begin_call() override;
  Fd connect(IfPaused if_paused, const std::stop_token& stop) override;
  bool is_held_up() const override { return is_stalled_; }
  uint64_t incarnation() const override { return incarnation_; }

  void begin_use() override;
  // Its node does that.
  void tend() override {}
  void pause(PauseMode mode) override;
  bool pause_if_idle(Clock::duration idle_time) override;
  void wake(WakeMode mode) override;
  bool wake_at_last_save(const std::string& snapshot_id) override;
  void roll_back(const std::string& snapshot_id) override;
  // The node does it, with each save.
  void compact() override {}
  void verify() override;
  void stop() override;
  NetworkStatus network() override;
  void change_network(const std::function<void(network::Settings&)>& edit) override;
  Manifest save() override;

 private:
  // Waits out any move. Then, within a turn, calls `work` with the link to the node, or with null
  // if there is no job. It does all that again if the sandbox leaves its node meanwhile.
  void when_settled(const std::function<void(NodeLink* node)>& work,
                    const std::stop_token& stop = {});
  void follow(const std::stop_token& stop);

  // The rest are called within a turn.
  void wake_now(WakeMode mode);
  bool pause_now(NodeLink& node, bool only_if_idle);
  NetworkStatus network_of(NodeLink* node) const;
  Secrets secrets_for(const network::Settings& settings) const;

  // Gives it a new job, with the record as `edit` leaves it, and waits until a node serves it.
  void launch(const Records::Edit& edit);
  void await_first_report();
  void end_job(SandboxState state);
  // Brings the status up to date, and returns whether a node is ready for requests.
  bool look();
  void read_record();
  void take_report(const Report& report);
  void take_condition(const Condition& condition);
  void note_loss(const std::string& loss);
  void finish_run();
  void drop_link();
  void keep_manifest(const Manifest& manifest);
  Path job_file() const { return folder_.path() / "job"; }
  void warn(std::string_view event, const std::string& detail) const;

  NomadLauncher& cluster_;
  const std::shared_ptr<Activity> activity_ = std::make_shared<Activity>();

  FifoMutex state_change_;
  SandboxHooks hooks_;
  std::string job_;
  // The holder that `link_` leads to.
  std::string holder_;
  std::unique_ptr<NodeLink> link_;
  // That holder's last. After a restart there is none, since its traffic so far has been counted.
  std::optional<Report> report_;
  Condition condition_;
  std::string recorded_loss_;
  std::atomic<uint64_t> incarnation_ = 0;
  std::atomic<bool> is_stalled_ = false;
  // Why the last job could not start it, or the last look could not find it.
  std::optional<Error> trouble_;
  network::Traffic traffic_;
  Deadline next_job_check_;

  // Changed only within a turn and under the mutex, so that either is enough for reading.
  mutable std::mutex mutex_;
  SandboxStatus status_{.state = SandboxState::kPaused};
  SandboxFootprint footprint_;
  Manifest manifest_;

  // Looks at it every second while it has a job.
  std::jthread follower_;
};

}  // namespace hutch::cluster
