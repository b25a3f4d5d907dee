#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "base/event_loop.h"
#include "guest-agent/files/file_service.h"
#include "guest-agent/machine/boot.h"
#include "guest-agent/machine/identity.h"
#include "guest-agent/machine/login_environment.h"
#include "guest-agent/machine/trusted_roots.h"
#include "guest-agent/machine/uplink.h"
#include "guest-agent/machine/volumes.h"
#include "guest-agent/processes/launch.h"
#include "guest-agent/processes/process_table.h"
#include "guest-agent/server.h"
#include "guest-agent/trim/idle_timer.h"
#include "guest-agent/trim/trimmer.h"
#include "guest-agent/users.h"
#include "guest-agent/workers.h"

namespace hutch::agent {

// The guest's PID 1, once the machine has booted. One event loop serves the host and watches the
// processes, and work that can block goes to Workers. An idle agent trims the guest once, and then
// sleeps with no timer running.
class Agent {
 public:
  Agent(Boot boot, Users& users);

  [[noreturn]] void run();

 private:
  void accept();
  void connect(Fd stream, uint64_t call, Connect request);
  std::unique_ptr<CallHandler> dispatch(Call& call, const Frame& request);
  std::unique_ptr<CallHandler> serve_machine_call(Call& call, const Frame& request);
  std::unique_ptr<CallHandler> prepare(Call& call, const Frame& request);
  void begin_as_new_sandbox();
  void start_entrypoint();
  void sync_for_save();
  void settle(Call& call);
  void trim_idle(std::stop_token stop);
  std::unique_ptr<CallHandler> in_background(Call& call, const Frame& request,
                                             std::function<void()> work, Message reply = Done{});

  Disk root_disk_;
  std::atomic<uint64_t> root_disk_size_;
  Users& users_;
  // The image's own command, until it has been started.
  std::vector<std::string> entrypoint_;
  Identity identity_;
  bool has_been_named_ = false;
  Uplink uplink_;
  TrustedRoots trusted_roots_;
  Volumes volumes_;
  LaunchPlanner planner_;
  LoginEnvironment login_environment_;
  Trimmer trimmer_;
  EventLoop loop_;
  IdleTimer idle_timer_;
  ProcessTable processes_;
  Workers workers_;
  FileService files_;
  Server server_;
  Fd listener_;
  EventLoop::Watch listener_watch_;
};

}  // namespace hutch::agent
