// The part of RemoteRunner that does what a Sandbox asks.

#include "service/cluster/remote_runner.h"

#include "base/fail.h"
#include "network/hub.h"
#include "network/secrets/secret_store.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/network.h"

namespace hutch::cluster {

RemoteRunner::RemoteRunner(NomadLauncher& cluster, std::shared_ptr<Home> home, std::string id)
    : Runner(std::move(home), std::move(id)), cluster_(cluster) {}

void RemoteRunner::start(const Manifest& manifest, const ForkParent* /*parent*/,
                         const std::stop_token& /*stop*/) {
  {
    const std::lock_guard state_lock(state_change_);
    make_private_directories(folder_.path());
    try {
      if (home_->impl().marks_unclaimed()) {
        make_marker(folder_.unclaimed_marker());
      }
      cache_manifest(manifest);
      cluster_.records().create(id_, {manifest, std::chrono::system_clock::now()});
    } catch (const Error&) {
      std::filesystem::remove_all(folder_.path());
      throw;
    }
  }
  try {
    const std::lock_guard state_lock(state_change_);
    // Only now, since the record keeps the garbage collector from deleting the image's files.
    if (manifest.has_catalog_image() && manifest.disk.empty()) {
      cluster_.layer_store().push(home_->impl().store(), manifest);
    }
    launch([](Record&) {});
  } catch (const Error&) {
    stop();
    throw;
  }
}

void RemoteRunner::recover() {
  const std::lock_guard state_lock(state_change_);
  home_->impl().store().existing_path_of(Store::Kind::kSandbox, id_);
  manifest_ = read_manifest(folder_.manifest());
  status_.stored_bytes = manifest_.own_bytes();
  if (std::filesystem::exists(job_file())) {
    job_ = read_file(job_file());
    status_.state = SandboxState::kRunning;
    activity_->begin_run({});
    try {
      tunnel_ = claim_tunnel();
    } catch (const Error& error) {
      warn("tunnel_not_claimed", error.what());  // It runs already, so it cannot be refused.
    }
    start_polling();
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
  const std::lock_guard state_lock(state_change_);
  hooks_ = std::move(hooks);
}

GuestLink::Call RemoteRunner::begin_call(const std::stop_token& stop) {
  const auto gate = idle_pause_gate_.take(stop);
  return Activity::track_call(activity_);
}

Fd RemoteRunner::connect(IfPaused if_paused, const std::stop_token& stop) {
  const Deadline arrived = Clock::now();
  Fd stream;
  const auto attempt = [&](NodeLink* node, const std::stop_token& leave) {
    if (node == nullptr && if_paused == IfPaused::kWake) {
      wake_now(nullptr, WakeMode::kResume, arrived, leave);
      node = link_.get();
    }
    if (node != nullptr) {
      Fd opened = node->open_agent_stream(leave);
      // The node may have finished a reboot to open it, and incarnation() must show that by now.
      if (!refresh()) {
        fail(ErrorCode::kDisconnected, "the node of sandbox {} no longer answers", id_);
      }
      stream = std::move(opened);
    } else if (hooks_.before_waiting) {
      hooks_.before_waiting();
    }
  };
  for (with_node(attempt, stop); !stream; with_node(attempt, stop)) {
    std::unique_lock lock(mutex_);
    state_changed_.wait(lock, stop, [&] { return status_.state != SandboxState::kPaused; });
  }
  return stream;
}

void RemoteRunner::begin_use() {
  const auto work = [&](NodeLink* node, const std::stop_token&) {
    if (node != nullptr) {
      ask(*node, verb::kBeginUse);
      refresh();
    }
  };
  with_node(work, {});
}

void RemoteRunner::pause(PauseMode /*mode*/, const std::stop_token& stop) {
  const auto work = [&](NodeLink* node, const std::stop_token&) {
    if (node != nullptr) {
      pause_now(*node, /*only_if_idle=*/false);
    }
  };
  with_node(work, stop);
}

bool RemoteRunner::pause_if_idle(Clock::duration idle_time, const std::stop_token& /*stop*/) {
  const std::unique_lock state_lock(state_change_, std::try_to_lock);
  if (!state_lock || !refresh() || status_.state != SandboxState::kRunning) {
    return false;
  }
  const std::lock_guard gate(idle_pause_gate_);
  activity_->note_traffic(traffic_);
  if (activity_->idle_time(std::chrono::nanoseconds(report_->cpu_time)) < idle_time) {
    return false;
  }
  // Counts as activity, so that a node that declines is asked again only after another idle time.
  const Call asking = Activity::track_call(activity_);
  try {
    return pause_now(*link_, /*only_if_idle=*/true);
  } catch (const Error&) {
    if (preemption_.stop_requested()) {
      return false;
    }
    throw;
  }
}

bool RemoteRunner::pause_now(NodeLink& node, bool only_if_idle) {
  close_idle_streams();
  const std::string last = ask(node, verb::kPause, encode(only_if_idle));
  if (last.empty()) {
    return false;
  }
  apply_report(decode_report_answer(last).report);
  end_job(SandboxState::kPaused);
  try {
    cache_manifest(cluster_.records().read(id_).manifest);
  } catch (const Error& error) {
    // The pause stands. Whatever needs the manifest reads it from the record.
    warn("manifest_not_copied", error.what());
  }
  return true;
}

void RemoteRunner::wake(WakeMode mode, const std::stop_token& stop) {
  const Deadline arrived = Clock::now();
  const auto work = [&](NodeLink* node, const std::stop_token& leave) {
    if (node == nullptr || status_.state == SandboxState::kCrashed) {
      wake_now(node, mode, arrived, leave);
    }
  };
  with_node(work, stop);
}

bool RemoteRunner::wake_at_last_save(const std::string& snapshot_id, const std::stop_token& stop) {
  const Deadline arrived = Clock::now();
  bool has_crashed = false;
  const auto work = [&](NodeLink* node, const std::stop_token& leave) {
    if (node == nullptr) {
      wake_now(nullptr, WakeMode::kResume, arrived, leave);
      return;
    }
    const Manifest disk = parse_manifest(ask(*node, verb::kNewestDisk), "from its node");
    const std::shared_ptr<void> admission = admit_wake(hooks_, leave);
    cluster_.garbage().keep(disk);
    const FileLock hold = home_->impl().store().hold();
    home_->impl().store().write_snapshot(snapshot_id, disk);
    has_crashed = true;
    try {
      launch([](Record& record) { record.address.clear(); });
    } catch (const Error& error) {
      if (status_.state != SandboxState::kPaused) {
        throw;
      }
      // The sandbox is paused at its last save, and the next call wakes it. Throwing would hide the
      // new snapshot from the caller.
      warn("not_woken", error.what());
    }
  };
  with_node(work, stop);
  return has_crashed;
}

void RemoteRunner::wake_now(NodeLink* node, WakeMode mode, Deadline arrived,
                            const std::stop_token& stop) {
  if (failed_wake_ && failed_wake_->mode == mode && failed_wake_->ended > arrived) {
    throw Error(failed_wake_->error);
  }
  try {
    throw_if_cancelled(stop);
    const std::shared_ptr<void> admission = admit_wake(hooks_, stop);
    if (node != nullptr) {
      ask(*node, verb::kWake, encode(mode == WakeMode::kCold));
      refresh();
    } else {
      try {
        launch([&](Record& record) { record.is_cold = mode == WakeMode::kCold; });
      } catch (const Error& error) {
        fail_to_wake(error, mode);
      }
    }
    failed_wake_.reset();
  } catch (const Error& error) {
    // These are no verdict on the wake: its caller has left or may not wake it, or the sandbox is
    // moving.
    if (error.code() != ErrorCode::kCancelled && error.code() != ErrorCode::kPermissionDenied &&
        error.code() != ErrorCode::kDisconnected) {
      failed_wake_ = {error, mode, Clock::now()};
    }
    throw;
  }
}

void RemoteRunner::roll_back(const std::string& snapshot_id, const std::stop_token& stop) {
  const auto work = [&](NodeLink* node, const std::stop_token& leave) {
    const Manifest snapshot = rolled_back(snapshot_id);
    const std::shared_ptr<void> admission = node == nullptr ? admit_wake(hooks_, leave) : nullptr;
    cluster_.garbage().keep(snapshot);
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
  };
  with_node(work, stop);
}

void RemoteRunner::verify(const std::stop_token& /*stop*/) {
  cluster_.verify(cluster_.records().read(id_).manifest);
}

void RemoteRunner::stop() {
  const std::lock_guard gate(stop_gate_);
  preemption_.request_stop();
  const std::lock_guard state_lock(state_change_);
  preemption_ = {};
  if (status_.state == SandboxState::kStopped) {
    return;
  }
  refresh();
  cluster_.records().remove(id_);
  end_job(SandboxState::kStopped);
  std::filesystem::remove_all(folder_.path());
}

std::string RemoteRunner::console_log(const std::stop_token& stop) {
  std::string text;
  const auto work = [&](NodeLink* node, const std::stop_token&) {
    text = node == nullptr ? "" : ask(*node, verb::kConsole);
  };
  with_node(work, stop);
  return text;
}

NetworkStatus RemoteRunner::network() {
  NetworkStatus status;
  with_node([&](NodeLink* node, const std::stop_token&) { status = network_of(node); }, {});
  return status;
}

NetworkStatus RemoteRunner::network_of(NodeLink* node) const {
  if (!manifest_.network) {
    fail_unplugged();
  }
  NetworkStatus status;
  if (node == nullptr) {
    status.settings = unsealed(*home_, cluster_.records().read(id_).manifest.network.value());
  } else {
    status = decode_network_answer(ask(*node, verb::kNetwork));
  }
  status.traffic = traffic_;
  return status;
}

void RemoteRunner::change_network(const std::function<void(network::Settings&)>& edit,
                                  const std::stop_token& stop) {
  const auto work = [&](NodeLink* node, const std::stop_token&) {
    const network::Settings before = network_of(node).settings;
    network::Settings after = before;
    edit(after);
    check_network(*home_, after, before);
    Manifest changed = manifest_;
    changed.network = sealed(*home_, after);
    if (node != nullptr) {
      TunnelClaims::Claim tunnel = cluster_.tunnels().claim(id_, after);
      ask(*node, verb::kSetNetwork, encode_network_change({after, secrets_for(after)}));
      tunnel_ = std::move(tunnel);
    } else {
      cluster_.records().change(id_,
                                [&](Record& record) { record.manifest.network = changed.network; });
    }
    cache_manifest(changed);
  };
  with_node(work, stop);
}

TunnelClaims::Claim RemoteRunner::claim_tunnel() const {
  return cluster_.tunnels().claim(
      id_, unsealed(*home_, manifest_.network.value_or(network::Settings())));
}

Secrets RemoteRunner::secrets_for(const network::Settings& settings) const {
  Secrets secrets{.scope = settings.secret_scope};
  for (const std::string& key : settings.secrets) {
    secrets.entries.push_back({key, home_->impl().hub().secrets().sealed(secrets.scope, key)});
  }
  return secrets;
}

Manifest RemoteRunner::save(const std::stop_token& stop) {
  Manifest saved;
  const auto work = [&](NodeLink* node, const std::stop_token&) {
    saved = node != nullptr ? parse_manifest(ask(*node, verb::kSave), "from its node")
                            : cluster_.records().read(id_).manifest;
    cache_manifest(saved);
    refresh();
  };
  with_node(work, stop);
  return saved;
}

}  // namespace hutch::cluster
