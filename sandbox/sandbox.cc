#include "hutch/sandbox.h"

#include <thread>

#include "base/fail.h"
#include "base/in_parallel.h"
#include "hutch/files.h"
#include "hutch/processes.h"
#include "network/hub.h"
#include "sandbox/guest/stats.h"
#include "sandbox/home_impl.h"
#include "sandbox/images.h"
#include "sandbox/labels.h"
#include "sandbox/lifecycle/lifecycle.h"
#include "sandbox/lifecycle/network.h"
#include "sandbox/lifecycle/start.h"
#include "sandbox/lifecycle/templates.h"
#include "sandbox/lifecycle/volumes.h"
#include "sandbox/sandbox_options.h"
#include "sandbox/shape.h"
#include "sandbox/store/names.h"
#include "sandbox/unopened.h"

namespace hutch {
namespace {

std::shared_ptr<Runner> make_runner(const std::shared_ptr<Home>& home, const std::string& id) {
  if (RemoteLauncher* const remote = home->impl().remote()) {
    return remote->make_runner(home, id);
  }
  return {new Lifecycle(home, id), [](Lifecycle* lifecycle) {
            if (!lifecycle->home()->impl().is_inherited()) {
              lifecycle->close();
              delete lifecycle;
            }
          }};
}

// Keep the result until the sandbox has been made. Hold the store.
FileLock claim_name(Home& home, const std::string& name, const std::stop_token& stop) {
  check_name("a sandbox's name", name);
  const Names names(home.impl().store());
  FileLock lock = names.lock(name, stop);
  const std::optional<std::string> holder = names.find(name);
  if (holder && !remove_if_abandoned(home.impl(), *holder)) {
    fail(ErrorCode::kAlreadyExists,
         "there is a sandbox named {} already: open it, stop it, or choose another name",
         quote_name(name));
  }
  return lock;
}

void require_shape_of_snapshot(Shape asked, const Shape& saved) {
  asked = checked_shape(std::move(asked));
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

Manifest origin_of(Home& home, const SandboxOptions& options, const std::stop_token& stop) {
  if (options.snapshot_id) {
    Manifest snapshot = home.impl().store().read_snapshot(*options.snapshot_id);
    if (options.cold_boot && options.resizes_snapshot) {
      const Shape asked = checked_shape(options.shape);
      snapshot.shape.cpus = asked.cpus;
      snapshot.shape.memory = asked.memory;
    }
    require_shape_of_snapshot(options.shape, snapshot.shape);
    mark_volumes_stale(snapshot);
    if (options.cold_boot) {
      snapshot.machine.reset();
    }
    return snapshot;
  }
  const Manifest request = request_for(home, options.image_scope, checked_shape(options.shape));
  if (home.impl().remote()) {
    if (options.cold_boot) {
      fail(ErrorCode::kUnsupported, "a sandbox on another node always starts from a template");
    }
    return request;
  }
  return options.cold_boot ? home.impl().templates().blank(request, Importer::Check::kWhole, stop)
                           : home.impl().templates().get(request, Importer::Check::kExists, stop);
}

// A fork's copy waits for the disk once it has started, so other copies can use its CPU meanwhile.
constexpr uint32_t kStartsPerCpu = 8;

}  // namespace

Sandbox::Sandbox(std::shared_ptr<Runner> runner)
    : runner_(std::move(runner)),
      connections_(std::make_shared<AgentConnections>(runner_)),
      processes_(std::make_unique<GuestProcesses>(connections_)),
      files_(std::make_unique<GuestFiles>(connections_)) {
  runner_->set_connections(connections_);
}

Sandbox::~Sandbox() = default;

std::shared_ptr<Sandbox> Sandbox::start(const std::shared_ptr<Home>& home, const Manifest& manifest,
                                        const ForkParent* parent, const std::stop_token& stop) {
  std::shared_ptr<Sandbox> sandbox(new Sandbox(make_runner(home, home->impl().new_id())));
  if (!manifest.identity.name.empty()) {
    Names(home->impl().store()).assign(manifest.identity.name, sandbox->id());
  }
  sandbox->runner_->start(manifest, parent, stop);
  return sandbox;
}

std::shared_ptr<Sandbox> Sandbox::create(const std::shared_ptr<Home>& home,
                                         const SandboxOptions& options,
                                         const std::stop_token& stop) {
  const CheckedOptions checked = check_options(*home, options);
  if (checked.network && !home->impl().remote()) {
    home->impl().hub().links().expect_take();
  }
  const FileLock hold = home->impl().store().hold();
  const FileLock name = options.name.empty() ? FileLock() : claim_name(*home, options.name, stop);
  const auto attempt = [&] {
    Manifest manifest = origin_of(*home, options, stop);
    manifest.volumes = checked.volumes;
    manifest.environment = options.environment;
    manifest.network =
        options.snapshot_id ? choose_network(*home, options, manifest) : checked.network;
    manifest.records_network = false;
    manifest.identity = {options.name, options.labels, options.ephemeral};
    manifest.user = options.user;
    manifest.scope = options.image_scope;
    manifest.runs_entrypoint = options.entrypoint;
    std::shared_ptr<Sandbox> sandbox = start(home, manifest, nullptr, stop);
    check_in_guest(*sandbox, options);
    return sandbox;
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
  home->impl().templates().forget(
      request_for(*home, options.image_scope, checked_shape(options.shape)));
  return attempt();
}

std::shared_ptr<Sandbox> Sandbox::open(const std::shared_ptr<Home>& home,
                                       const std::string& id_or_name) {
  const Store& store = home->impl().store();
  const std::optional<std::string> id =
      store.has(Store::Kind::kSandbox, id_or_name) ? id_or_name : Names(store).find(id_or_name);
  if (!id) {
    fail(ErrorCode::kSandboxNotFound, "there is no sandbox with the id or name {}",
         quote_name(id_or_name));
  }
  std::shared_ptr<Sandbox> sandbox(new Sandbox(make_runner(home, *id)));
  sandbox->runner_->recover();
  return sandbox;
}

const std::string& Sandbox::id() const {
  return runner_->id();
}

std::string Sandbox::name() const {
  return runner_->manifest().identity.name;
}

Labels Sandbox::labels() const {
  return runner_->manifest().identity.labels;
}

void Sandbox::set_labels(const Labels& labels, const std::stop_token& stop) {
  check_labels(labels);
  runner_->set_labels(labels, stop);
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

std::map<std::string, std::string> Sandbox::environment() const {
  return runner_->manifest().environment;
}

GuestStats Sandbox::stats(const std::stop_token& stop) {
  return measure_guest(connections_, stop);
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
  const GuestLink::Call call = runner_->begin_call(stop);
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

void Sandbox::change_network(const std::function<void(network::Settings&)>& edit,
                             const std::stop_token& stop) {
  runner_->change_network(edit, stop);
}

void Sandbox::begin_use() {
  runner_->begin_use();
}

void Sandbox::tend(const std::stop_token& stop) {
  runner_->tend(stop);
}

void Sandbox::pause(PauseMode mode, const std::stop_token& stop) {
  runner_->pause(mode, stop);
}

bool Sandbox::pause_if_idle(std::chrono::milliseconds idle_time, const std::stop_token& stop) {
  return runner_->pause_if_idle(idle_time, stop);
}

void Sandbox::wake(WakeMode mode, const std::stop_token& stop) {
  runner_->wake(mode, stop);
}

std::optional<std::string> Sandbox::wake_at_last_save(const std::stop_token& stop) {
  std::string id = runner_->home()->impl().new_id();
  return runner_->wake_at_last_save(id, stop) ? std::optional(std::move(id)) : std::nullopt;
}

std::vector<std::shared_ptr<Sandbox>> Sandbox::fork(uint32_t count, const ForkOptions& options,
                                                    const std::stop_token& stop) {
  if (count < 1 || count > kMaxForks) {
    fail(ErrorCode::kInvalidArgument, "a fork makes 1 to {} copies, not {}", kMaxForks, count);
  }
  const SandboxIdentity own = runner_->manifest().identity;
  SandboxIdentity identity{.labels = options.labels,
                           .is_ephemeral = options.ephemeral || own.is_ephemeral};
  identity.labels.insert(own.labels.begin(), own.labels.end());
  check_labels(identity.labels);
  const FileLock hold = runner_->home()->impl().store().hold();
  std::vector<std::shared_ptr<Sandbox>> copies(count);
  try {
    runner_->fork(
        [&](Manifest manifest, const ForkParent& parent) {
          manifest.identity = identity;
          manifest.saved_by_itself = false;
          manifest.mark_layers_inherited();
          std::erase_if(manifest.volumes,
                        [](const auto& volume) { return !volume.mount.read_only; });
          in_parallel(count, kStartsPerCpu * std::thread::hardware_concurrency(),
                      [&](uint32_t index) {
                        copies[index] = start(runner_->home(), manifest, &parent, stop);
                      });
        },
        stop);
  } catch (...) {
    std::erase(copies, nullptr);
    for (const std::shared_ptr<Sandbox>& copy : copies) {
      copy->stop();
    }
    throw;
  }
  return copies;
}

std::string Sandbox::snapshot(const std::stop_token& stop) {
  const Home& home = *runner_->home();
  const FileLock hold = home.impl().store().hold();
  std::string id = home.impl().new_id();
  home.impl().store().write_snapshot(id, runner_->save(stop));
  return id;
}

void Sandbox::roll_back(const std::string& snapshot_id, const std::stop_token& stop) {
  runner_->roll_back(snapshot_id, stop);
}

void Sandbox::resize(const Shape& shape, const std::stop_token& stop) {
  runner_->resize(checked_shape(shape), stop);
}

std::string Sandbox::console_log(const std::stop_token& stop) {
  return runner_->console_log(stop);
}

void Sandbox::back_up(Backup& backup) {
  runner_->back_up(backup);
}

void Sandbox::take_image_scope(const std::string& scope) {
  if (scope.empty()) {
    return;
  }
  if (const Manifest manifest = runner_->manifest(); manifest.scope.empty() && !manifest.network) {
    runner_->set_scope(scope);
  }
}

void Sandbox::compact(const std::stop_token& stop) {
  runner_->compact(stop);
}

void Sandbox::verify(const std::stop_token& stop) {
  runner_->verify(stop);
}

void Sandbox::stop() {
  runner_->stop();
}

void Sandbox::set_hooks(SandboxHooks hooks) {
  connections_->set_hooks(hooks);
  runner_->set_hooks(std::move(hooks));
}

}  // namespace hutch
