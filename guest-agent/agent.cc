#include "guest-agent/agent.h"

#include <sys/socket.h>

// This needs <sys/socket.h> before it.
#include <linux/vm_sockets.h>

#include "base/fail.h"
#include "guest-agent/machine/clock.h"
#include "guest-agent/machine/console.h"
#include "guest-agent/machine/machine_id.h"
#include "guest-agent/machine/stats.h"
#include "guest-agent/port_forward.h"
#include "guest-agent/processes/process_calls.h"
#include "guest-agent/trim/discards.h"

namespace hutch::agent {
namespace {

// A guest is trimmed two to three of these after its last activity.
constexpr auto kIdlePeriod = std::chrono::seconds(10);

// The host waits 10 seconds for a Sync.
constexpr auto kTimeToSyncAndTrim = std::chrono::seconds(7);

// Starts an image's daemons, since a sandbox has no init system.
constexpr const char* kBootScript = "/etc/hutch/boot";

Fd listen_on_vsock() {
  Fd listener(check(::socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                    "make a vsock socket"));
  const sockaddr_vm address{
      .svm_family = AF_VSOCK, .svm_port = kVsockPort, .svm_cid = VMADDR_CID_ANY};
  check(::bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
        "bind vsock port {}", kVsockPort);
  check(::listen(listener.get(), SOMAXCONN), "listen on vsock port {}", kVsockPort);
  return listener;
}

}  // namespace

Agent::Agent(Boot boot, Users& users)
    : root_disk_(std::move(boot.root_disk)),
      root_disk_size_(root_disk_.device_size()),
      users_(users),
      entrypoint_(boot.image.value_or(ImageConfig()).command),
      trusted_roots_(std::move(boot.host_roots)),
      planner_(users, boot.image),
      idle_timer_(loop_, kIdlePeriod, std::bind_front(&Trimmer::cpu_time, &trimmer_),
                  std::bind_front(&Agent::trim_idle, this)),
      processes_(loop_, planner_, [this] { idle_timer_.note_activity(); }),
      workers_(loop_),
      files_(workers_, users, planner_),
      server_(loop_, std::bind_front(&Agent::dispatch, this),
              std::bind_front(&Agent::connect, this)),
      listener_(listen_on_vsock()),
      listener_watch_(loop_.watch(listener_.get(), EPOLLIN, [this](uint32_t) { accept(); })) {
  if (::access(kBootScript, X_OK) == 0) {
    attempt("run the image's boot script", [&] {
      processes_.start({.command = {.argv = {kBootScript}, .user = "0", .id = "boot"}});
    });
  }
}

void Agent::run() {
  while (true) {
    // No exception may escape, because the kernel panics if PID 1 exits. The steps are separate so
    // that replies are still sent after an event's handler has failed.
    attempt("handle an event", [&] { loop_.run_once(std::chrono::milliseconds(-1)); });
    attempt("reply", [&] { server_.flush(); });
    identity_.publish_host_name();
    attempt("tidy up", [&] { processes_.tidy(); });
  }
}

void Agent::accept() {
  if (Fd socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    server_.add_stream(std::move(socket));
  }
}

void Agent::connect(Fd stream, uint64_t call, Connect request) {
  idle_timer_.note_activity();
  workers_.run([stream = std::make_shared<Fd>(std::move(stream)), call, request] {
    forward_port(stream->get(), call, request);
  });
}

std::unique_ptr<CallHandler> Agent::dispatch(Call& call, const Frame& request) {
  const MessageType type = request.header.type;
  if (type < MessageType::kStart) {
    // These are no activity: the host pings an agent whose command only sleeps.
    return serve_machine_call(call, request);
  }
  idle_timer_.note_activity();
  attempt("make the working folder", [&] { planner_.restore_working_folder(); });
  if (type < MessageType::kReadFile) {
    return serve_process_call(processes_, call, request);
  }
  return files_.serve(call, request);
}

std::unique_ptr<CallHandler> Agent::serve_machine_call(Call& call, const Frame& request) {
  switch (request.header.type) {
    case Hello::kType:
      call.send(AgentInfo{});
      return nullptr;
    case Prepare::kType:
      return prepare(call, request);
    case SetDate::kType:
      set_clock(request.as<SetDate>().time_ns);
      call.send(Done{});
      return nullptr;
    case UseKvmClock::kType:
      use_kvm_clock();
      call.send(Done{});
      return nullptr;
    case AskJobs::kType:
      call.send(JobsState{processes_.has_working_job()});
      return nullptr;
    case AskStats::kType:
      call.send(read_stats());
      return nullptr;
    case Sync::kType:
      return in_background(call, request, [this] { sync_for_save(); });
    case Settle::kType:
      settle(call);
      call.send(Done{});
      return nullptr;
    case Mount::kType:
      return in_background(call, request,
                           [this, mount = request.as<Mount>(), owner = users_.find("")] {
                             volumes_.mount(mount.volume, owner);
                           });
    case Unmount::kType:
      return in_background(call, request, [this, unmount = request.as<Unmount>()] {
        volumes_.unmount(unmount.slot, unmount.write_back);
      });
    default:
      fail_unexpected(request.header.type);
  }
}

std::unique_ptr<CallHandler> Agent::prepare(Call& call, const Frame& request) {
  auto [time_ns, seed, setup] = request.as<Prepare>();
  identity_.reseed(seed);
  set_clock(time_ns);
  if (identity_.set_sandbox_id(setup.host_name)) {
    begin_as_new_sandbox();
  }
  uplink_.set_plugged(!setup.unplugged);
  if (setup.shared_link) {
    uplink_.join(*setup.shared_link);
  }
  if (setup.new_link) {
    uplink_.abort_connections();
  }
  trusted_roots_.set_roots(setup.trusted_roots);
  const std::vector<std::string> root_variables = trusted_roots_.environment();
  setup.environment.insert(setup.environment.begin(), root_variables.begin(), root_variables.end());
  planner_.set_environment(std::move(setup.environment));
  login_environment_.set(planner_.shared_environment());
  users_.set_default(setup.user);
  if (setup.runs_entrypoint) {
    start_entrypoint();
  }
  if (setup.drops_old_calls) {
    server_.drop_all_but(call);
  }
  std::erase_if(setup.volume_sizes,
                [this](const VolumeSize& volume) { return !volumes_.has_grown(volume); });
  if (setup.disk_size <= root_disk_size_ && setup.volume_sizes.empty()) {
    call.send(AgentInfo{});
    return nullptr;
  }
  const auto grow = [this, size = setup.disk_size, volumes = setup.volume_sizes] {
    if (size > root_disk_size_) {
      root_disk_.await_device_size(size);
      root_disk_.grow();
      root_disk_size_ = size;
    }
    for (const VolumeSize& volume : volumes) {
      attempt("grow a volume", [&] { volumes_.grow(volume); });
    }
  };
  return in_background(call, request, grow, AgentInfo{});
}

void Agent::begin_as_new_sandbox() {
  processes_.free_finished_ids();
  // Renew the id in a copy, whose agent was given another name before, and at a sandbox's first
  // boot. A later cold boot finds an id on the sandbox's own disk, and must keep it.
  if (std::exchange(has_been_named_, true) || !has_own_machine_id(root_disk_)) {
    attempt("renew the machine id", renew_machine_id);
  }
}

// A failure must not keep the sandbox from waking. A create finds that the process is missing.
void Agent::start_entrypoint() {
  if (!entrypoint_.empty()) {
    identity_.publish_host_name();
    attempt("start the entrypoint", [&] {
      processes_.start({.command = {.argv = std::exchange(entrypoint_, {}), .id = kEntrypointId}});
    });
  }
}

void Agent::sync_for_save() {
  const Deadline deadline = Clock::now() + kTimeToSyncAndTrim;
  const DiskActivity before = DiskActivity::now();
  ::sync();
  volumes_.flush_journals();
  attempt("trim the guest", [&] {
    trimmer_.trim_for_save(deadline);
    await_discards(before, deadline);
  });
}

void Agent::settle(Call& call) {
  server_.drop_all_but(call);
  processes_.forget_finished();
  idle_timer_.cancel();
  const DiskActivity before = DiskActivity::now();
  ::sync();
  attempt("trim the template", [&] {
    await_discards(before, Clock::now() + kTimeToSyncAndTrim);
    trimmer_.trim_template();
  });
  processes_.renew_cgroups();
}

void Agent::trim_idle(std::stop_token stop) {
  workers_.run([this, stop = std::move(stop)] {
    attempt("trim the idle guest", [&] { trimmer_.trim_idle(stop); });
  });
}

std::unique_ptr<CallHandler> Agent::in_background(Call& call, const Frame& request,
                                                  std::function<void()> work, Message reply) {
  return workers_.serve(
      call, request,
      [work = std::move(work), reply = std::move(reply)](const Frame&, const std::stop_token&) {
        work();
        return Workers::Reply{reply};
      });
}

}  // namespace hutch::agent
