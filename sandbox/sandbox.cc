#include "hutch/sandbox.h"

#include <atomic>
#include <future>
#include <thread>

#include "base/fail.h"
#include "base/text.h"
#include "hutch/files.h"
#include "hutch/processes.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/lifecycle.h"
#include "sandbox/lifecycle/network.h"
#include "sandbox/lifecycle/start.h"
#include "sandbox/lifecycle/templates.h"
#include "sandbox/lifecycle/volumes.h"
#include "sandbox/shape.h"

namespace hutch {
namespace {

constexpr size_t kMaxEnvironmentSize = 128 * kKiB;

void check_environment(const std::map<std::string, std::string>& environment) {
  size_t size = 0;
  for (const auto& [name, value] : environment) {
    const std::string entry = fmt::format("{}={}", name, value);
    if (name.empty() || name.find('=') != name.npos || entry.find('\0') != entry.npos) {
      fail(ErrorCode::kInvalidArgument,
           "the variable {} needs a name without '=', and no NUL in its name or value",
           quote(name));
    }
    size += entry.size();
  }
  if (size > kMaxEnvironmentSize) {
    fail(ErrorCode::kLimitExceeded, "a sandbox's environment holds at most {}",
         format_size(kMaxEnvironmentSize));
  }
}

std::shared_ptr<Runner> make_runner(const std::shared_ptr<Home>& home, const std::string& id) {
  if (RemoteLauncher* const remote = home->impl().remote()) {
    return remote->make_runner(home, id);
  }
  return std::make_shared<Lifecycle>(home, id);
}

void require_shape_of_snapshot(Shape asked, const Shape& saved) {
  asked = checked_shape(std::move(asked));
  asked.image = to_lower(trim(asked.image));
  const auto fits = [&](auto part) {
    return asked.*part == Shape().*part || asked.*part == saved.*part;
  };
  if (!fits(&Shape::cpus) || !fits(&Shape::memory) || !fits(&Shape::disk) || !fits(&Shape::image)) {
    fail(ErrorCode::kInvalidArgument,
         "a sandbox from that snapshot has its shape, which is cpus {}, memory {}, disk {} and "
         "image {}: leave the shape out",
         saved.cpus, format_size(saved.memory), format_size(saved.disk), saved.image);
  }
}

Manifest origin_of(Home& home, const SandboxOptions& options) {
  if (options.snapshot_id) {
    Manifest snapshot = home.impl().store().read_snapshot(*options.snapshot_id);
    require_shape_of_snapshot(options.shape, snapshot.shape);
    mark_volumes_stale(snapshot);
    if (options.cold_boot) {
      snapshot.machine.reset();
    }
    return snapshot;
  }
  const Shape shape = checked_shape(options.shape);
  if (home.impl().remote()) {
    if (options.cold_boot) {
      fail(ErrorCode::kUnsupported, "a sandbox on another node always starts from a template");
    }
    return {.shape = shape};
  }
  return options.cold_boot ? home.impl().templates().blank(shape)
                           : home.impl().templates().get(shape, Importer::Check::kExists);
}

// A fork's copy waits for the disk once it has started, so other copies can use its CPU meanwhile.
constexpr uint32_t kStartsPerCpu = 8;

// Calls `task` with each index below `count`, on several threads. After a task throws, no more are
// started, and the error is rethrown once the running tasks have returned.
void in_parallel(uint32_t count, const std::function<void(uint32_t)>& task) {
  std::atomic<uint32_t> next = 0;
  const auto work = [&] {
    try {
      for (uint32_t index = next++; index < count; index = next++) {
        task(index);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 <
         std::min(count, kStartsPerCpu * std::thread::hardware_concurrency())) {
    helpers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& helper : helpers) {
    helper.get();
  }
}

}  // namespace

Sandbox::Sandbox(std::shared_ptr<Runner> runner) : runner_(std::move(runner)) {
  const auto connections = std::make_shared<AgentConnections>(runner_);
  runner_->set_connections(connections);
  processes_ = std::make_unique<GuestProcesses>(connections);
  files_ = std::make_unique<GuestFiles>(connections);
}

Sandbox::~Sandbox() = default;

std::shared_ptr<Sandbox> Sandbox::start(const std::shared_ptr<Home>& home, const Manifest& manifest,
                                        const ForkParent* parent) {
  std::shared_ptr<Sandbox> sandbox(new Sandbox(make_runner(home, home->impl().new_id())));
  sandbox->runner_->start(manifest, parent);
  return sandbox;
}

std::shared_ptr<Sandbox> Sandbox::create(const std::shared_ptr<Home>& home,
                                         const SandboxOptions& options) {
  check_environment(options.environment);
  const std::vector<AttachedVolume> volumes = attach_volumes(home->impl().store(), options.volumes);
  // Check the network first, so that a bad request does not wait for a template to be made.
  const auto network = options.snapshot_id ? std::nullopt : choose_network(*home, options, {});
  const Fd hold = home->impl().store().hold();
  const auto attempt = [&] {
    Manifest manifest = origin_of(*home, options);
    manifest.volumes = volumes;
    manifest.environment = options.environment;
    manifest.network = options.snapshot_id ? choose_network(*home, options, manifest) : network;
    manifest.records_network = false;
    return start(home, manifest);
  };
  try {
    return attempt();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kSnapshotDamaged && error.code() != ErrorCode::kCpuMismatch) {
      throw;
    }
    if (options.snapshot_id) {
      fail(error.code(), "cannot use snapshot {}: {}", *options.snapshot_id, error.what());
    }
    if (home->impl().remote()) {
      throw;
    }
    home->options().log(LogLevel::kWarning, "template_damaged", {{"error", error.what()}});
  }
  // The template is damaged or does not suit this CPU, so make it again. That checks the image too.
  home->impl().templates().forget(checked_shape(options.shape));
  return attempt();
}

std::shared_ptr<Sandbox> Sandbox::open(const std::shared_ptr<Home>& home, const std::string& id) {
  std::shared_ptr<Sandbox> sandbox(new Sandbox(make_runner(home, id)));
  sandbox->runner_->recover();
  return sandbox;
}

const std::string& Sandbox::id() const {
  return runner_->id();
}

Shape Sandbox::shape() const {
  return runner_->manifest().shape;
}

std::vector<VolumeMount> Sandbox::volumes() const {
  std::vector<VolumeMount> mounts;
  for (const AttachedVolume& volume : runner_->manifest().volumes) {
    mounts.push_back(volume.mount);
  }
  return mounts;
}

SandboxStatus Sandbox::status() {
  return runner_->status();
}

SandboxFootprint Sandbox::footprint() {
  return runner_->footprint();
}

GuestProcesses& Sandbox::processes() {
  return *processes_;
}

GuestFiles& Sandbox::files() {
  return *files_;
}

Sandbox::Connection Sandbox::connect_to_port(uint16_t port, const std::stop_token& stop) {
  constexpr int kAttempts = 3;
  const GuestLink::Call call = runner_->begin_call();
  for (int attempt = 1;; ++attempt) {
    try {
      GuestControl guest(runner_->connect(GuestLink::IfPaused::kWake, stop), stop);
      return {std::move(guest).connect_to_port(port, agent_deadline()), call};
    } catch (const Error& error) {
      // A pause between connect() and the agent's reply breaks the stream, so try again.
      if (error.code() != ErrorCode::kDisconnected || attempt == kAttempts) {
        throw;
      }
    }
  }
}

bool Sandbox::has_network() const {
  return runner_->manifest().network.has_value();
}

NetworkStatus Sandbox::network() {
  return runner_->network();
}

void Sandbox::change_network(const std::function<void(network::Settings&)>& edit) {
  runner_->change_network(edit);
}

void Sandbox::begin_use() {
  runner_->begin_use();
}

void Sandbox::tend() {
  runner_->tend();
}

void Sandbox::pause(PauseMode mode) {
  runner_->pause(mode);
}

bool Sandbox::pause_if_idle(std::chrono::milliseconds idle_time) {
  return runner_->pause_if_idle(idle_time);
}

void Sandbox::wake(WakeMode mode) {
  runner_->wake(mode);
}

std::optional<std::string> Sandbox::wake_at_last_save() {
  std::string id = runner_->home()->impl().new_id();
  return runner_->wake_at_last_save(id) ? std::optional(std::move(id)) : std::nullopt;
}

std::vector<std::shared_ptr<Sandbox>> Sandbox::fork(uint32_t count) {
  if (count < 1 || count > kMaxForks) {
    fail(ErrorCode::kInvalidArgument, "a fork makes 1 to {} copies, not {}", kMaxForks, count);
  }
  const Fd hold = runner_->home()->impl().store().hold();
  std::vector<std::shared_ptr<Sandbox>> copies(count);
  try {
    runner_->fork([&](Manifest manifest, const ForkParent& parent) {
      manifest.saved_by_itself = false;
      manifest.mark_layers_inherited();
      std::erase_if(manifest.volumes, [](const auto& volume) { return !volume.mount.read_only; });
      in_parallel(count, [&](uint32_t index) {
        copies[index] = start(runner_->home(), manifest, &parent);
      });
    });
  } catch (...) {
    std::erase(copies, nullptr);
    for (const std::shared_ptr<Sandbox>& copy : copies) {
      copy->stop();
    }
    throw;
  }
  return copies;
}

std::string Sandbox::snapshot() {
  const Home& home = *runner_->home();
  const Fd hold = home.impl().store().hold();
  std::string id = home.impl().new_id();
  home.impl().store().write_snapshot(id, runner_->save());
  return id;
}

void Sandbox::roll_back(const std::string& snapshot_id) {
  runner_->roll_back(snapshot_id);
}

void Sandbox::compact() {
  runner_->compact();
}

void Sandbox::verify() {
  runner_->verify();
}

void Sandbox::stop() {
  runner_->stop();
}

void Sandbox::set_hooks(SandboxHooks hooks) {
  runner_->set_hooks(std::move(hooks));
}

}  // namespace hutch
