// The part of RemoteRunner that does what a Sandbox asks.

#include "service/cluster/remote_runner.h"

#include "base/fail.h"
#include "network/secrets/secret_store.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/network.h"

namespace hutch::cluster {
namespace {

constexpr auto kWakePollInterval = std::chrono::milliseconds(200);

}  // namespace

RemoteRunner::RemoteRunner(NomadLauncher& cluster, std::shared_ptr<Home> home, std::string id)
    : Runner(std::move(home), std::move(id)), cluster_(cluster) {}

void RemoteRunner::start(const Manifest& manifest, const Runner* /*forked*/) {
  {
    const std::lock_guard turn(state_change_);
    make_private_directories(folder_.path());
    try {
      keep_manifest(manifest);
      cluster_.records().create(id_, {manifest, std::chrono::system_clock::now()});
    } catch (const Error&) {
      std::filesystem::remove_all(folder_.path());
      throw;
    }
  }
  try {
    const std::lock_guard turn(state_change_);
    launch([](Record&) {});
  } catch (const Error&) {
    stop();
    throw;
  }
}

void RemoteRunner::recover() {
  const std::lock_guard turn(state_change_);
  home_->impl().store().existing_path_of(Store::Kind::kSandbox, id_);
  manifest_ = read_manifest(folder_.manifest());
  status_.stored_bytes = manifest_.own_bytes();
  if (std::filesystem::exists(job_file())) {
    job_ = read_file(job_file());
    status_.state = SandboxState::kRunning;
    activity_->begin_run({});
    follower_ = std::jthread([this](const std::stop_token& stop) { follow(stop); });
  }
}

Manifest RemoteRunner::manifest() const {
  const std::lock_guard lock(mutex_);
  return manifest_;
}

SandboxStatus RemoteRunner::status() {
  const std::lock_guard lock(mutex_);
  return status_;
}

SandboxFootprint RemoteRunner::footprint() const {
  const std::lock_guard lock(mutex_);
  return footprint_;
}

void RemoteRunner::set_hooks(SandboxHooks hooks) {
  const std::lock_guard turn(state_change_);
  hooks_ = std::move(hooks);
}

GuestLink::Call RemoteRunner::begin_call() {
  return Activity::track_call(activity_);
}

Fd RemoteRunner::connect(IfPaused if_paused, const std::stop_token& stop) {
  Fd stream;
  const auto attempt = [&](NodeLink* node) {
    if (node != nullptr) {
      stream = node->open_agent_stream();
    } else if (if_paused == IfPaused::kWake) {
      wake_now(WakeMode::kResume);
      stream = link_->open_agent_stream();
    } else if (hooks_.before_waiting) {
      hooks_.before_waiting();
    }
  };
  for (when_settled(attempt, stop); !stream; when_settled(attempt, stop)) {
    wait_ready(-1, 0, Clock::now() + kWakePollInterval, stop);
  }
  return stream;
}

void RemoteRunner::begin_use() {
  when_settled([&](NodeLink* node) {
    if (node != nullptr) {
      node->call(verb::kBeginUse);
      look();
    }
  });
}

void RemoteRunner::pause(PauseMode /*mode*/) {
  when_settled([&](NodeLink* node) {
    if (node != nullptr) {
      pause_now(*node, /*only_if_idle=*/false);
    }
  });
}

bool RemoteRunner::pause_if_idle(Clock::duration idle_time) {
  const std::unique_lock turn(state_change_, std::try_to_lock);
  if (!turn || !look() || status_.state != SandboxState::kRunning) {
    return false;
  }
  activity_->note_traffic(traffic_);
  if (activity_->idle_time(std::chrono::nanoseconds(report_->cpu_time)) < idle_time) {
    return false;
  }
  // If the node declines, it is asked again after as long a time.
  const Call asking = begin_call();
  return pause_now(*link_, /*only_if_idle=*/true);
}

bool RemoteRunner::pause_now(NodeLink& node, bool only_if_idle) {
  close_idle_streams();
  const std::string last = node.call(verb::kPause, encode(only_if_idle));
  if (last.empty()) {
    return false;
  }
  take_report(decode<Report>(to_bytes(last)));
  end_job(SandboxState::kPaused);
  try {
    keep_manifest(cluster_.records().read(id_).manifest);
  } catch (const Error& error) {
    // The pause stands. Whatever needs the manifest reads it from the record.
    warn("manifest_not_copied", error.what());
  }
  return true;
}

void RemoteRunner::wake(WakeMode mode) {
  when_settled([&](NodeLink* node) {
    if (node == nullptr) {
      wake_now(mode);
    } else if (status_.state == SandboxState::kCrashed) {
      if (hooks_.before_wake) {
        hooks_.before_wake();
      }
      node->call(verb::kWake, encode(mode == WakeMode::kCold));
      look();
    }
  });
}

bool RemoteRunner::wake_at_last_save(const std::string& snapshot_id) {
  bool has_crashed = false;
  when_settled([&](NodeLink* node) {
    if (node == nullptr) {
      wake_now(WakeMode::kResume);
      return;
    }
    const Manifest disk = parse_manifest(node->call(verb::kNewestDisk), "from its node");
    if (hooks_.before_wake) {
      hooks_.before_wake();
    }
    const Fd hold = home_->impl().store().hold();
    home_->impl().store().write_snapshot(snapshot_id, disk);
    has_crashed = true;
    try {
      launch([](Record& record) { record.address.clear(); });
    } catch (const Error& error) {
      if (status_.state != SandboxState::kPaused) {
        throw;
      }
      // It is at its last save, where the next call wakes it. The caller must learn of the
      // snapshot.
      warn("not_woken", error.what());
    }
  });
  return has_crashed;
}

void RemoteRunner::wake_now(WakeMode mode) {
  if (hooks_.before_wake) {
    hooks_.before_wake();
  }
  try {
    launch([&](Record& record) { record.is_cold = mode == WakeMode::kCold; });
  } catch (const Error& error) {
    fail_to_wake(error, mode);
  }
}

void RemoteRunner::roll_back(const std::string& snapshot_id) {
  when_settled([&](NodeLink* node) {
    const Manifest snapshot = rolled_back(snapshot_id);
    if (node == nullptr && hooks_.before_wake) {
      hooks_.before_wake();
    }
    ++incarnation_;
    launch([&](Record& record) {
      const std::optional<network::Settings> network = record.manifest.network;
      record.manifest = snapshot;
      record.manifest.network = network;
      record.saved = std::chrono::system_clock::now();
      record.is_cold = false;
      // What the present holder has not saved is dropped on purpose.
      record.address.clear();
    });
  });
}

void RemoteRunner::verify() {
  cluster_.verify(cluster_.records().read(id_).manifest);
}

void RemoteRunner::stop() {
  const std::lock_guard turn(state_change_);
  if (status_.state == SandboxState::kStopped) {
    return;
  }
  look();
  cluster_.records().remove(id_);
  end_job(SandboxState::kStopped);
  std::filesystem::remove_all(folder_.path());
}

NetworkStatus RemoteRunner::network() {
  NetworkStatus status;
  when_settled([&](NodeLink* node) { status = network_of(node); });
  return status;
}

NetworkStatus RemoteRunner::network_of(NodeLink* node) const {
  if (!manifest_.network) {
    fail_unplugged();
  }
  NetworkStatus status{.traffic = traffic_};
  if (node == nullptr) {
    status.settings = unsealed(*home_, cluster_.records().read(id_).manifest.network.value());
    return status;
  }
  const std::string answer = node->call(verb::kNetwork);
  Decoder decoder(to_bytes(answer));
  decoder(status.settings);
  for (auto& [denial, time] : decoder.get<Denials>()) {
    denial.time = Time(std::chrono::nanoseconds(time));
    status.denials.push_back(std::move(denial));
  }
  status.settings.granted = get_appended<network::Grants>(decoder);
  return status;
}

void RemoteRunner::change_network(const std::function<void(network::Settings&)>& edit) {
  when_settled([&](NodeLink* node) {
    const network::Settings before = network_of(node).settings;
    network::Settings after = before;
    edit(after);
    check_network(*home_, after, before);
    Manifest changed = manifest_;
    changed.network = sealed(*home_, after);
    if (node != nullptr) {
      node->call(verb::kSetNetwork, encode(after, secrets_for(after), after.granted));
    } else {
      cluster_.records().change(id_,
                                [&](Record& record) { record.manifest.network = changed.network; });
    }
    keep_manifest(changed);
  });
}

Secrets RemoteRunner::secrets_for(const network::Settings& settings) const {
  Secrets secrets{.scope = settings.secret_scope};
  for (const std::string& key : settings.secrets) {
    secrets.entries.push_back({key, home_->impl().hub().secrets().sealed(secrets.scope, key)});
  }
  return secrets;
}

Manifest RemoteRunner::save() {
  Manifest saved;
  when_settled([&](NodeLink* node) {
    saved = node != nullptr ? parse_manifest(node->call(verb::kSave), "from its node")
                            : cluster_.records().read(id_).manifest;
    keep_manifest(saved);
    look();
  });
  return saved;
}

}  // namespace hutch::cluster
