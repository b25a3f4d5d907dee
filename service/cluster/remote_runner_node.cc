// The part of RemoteRunner that gives a sandbox a job, and keeps track of the job's node.

#include "base/fail.h"
#include "service/cluster/remote_runner.h"

namespace hutch::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kNodePollInterval = 1s;
constexpr auto kPollInterval = 100ms;
constexpr auto kJobCheckInterval = 1s;
constexpr auto kReportTimeout = 10s;
// A node may have to make a template first, and move gigabytes.
constexpr auto kStartTimeout = 20min;
constexpr auto kMoveTimeout = 10min;

void sleep_for(Clock::duration time, const std::stop_token& stop) {
  wait_ready(-1, 0, Clock::now() + time, stop);
}

}  // namespace

void RemoteRunner::with_node(const Work& work, const std::stop_token& stop) {
  const Deadline arrived = Clock::now();
  for (;; sleep_for(kPollInterval, stop)) {
    std::unique_lock gate = stop_gate_.take(stop);
    const std::stop_token preempted = preemption_.get_token();
    gate.unlock();
    std::stop_source either;
    const std::stop_callback on_stop(stop, [&] { either.request_stop(); });
    const std::stop_callback on_preemption(preempted, [&] { either.request_stop(); });
    try {
      if (try_with_node(work, arrived, either.get_token())) {
        return;
      }
    } catch (const Error& error) {
      const bool has_moved =
          error.code() == ErrorCode::kDisconnected && Clock::now() < arrived + kMoveTimeout;
      if (!has_moved && !preempted.stop_requested()) {
        throw;
      }
    }
  }
}

bool RemoteRunner::try_with_node(const Work& work, Deadline arrived, const std::stop_token& stop) {
  const auto state_lock = state_change_.take(stop);
  throw_if_cancelled(stop);
  if (status_.state == SandboxState::kStopped) {
    fail_stopped();
  }
  // A refresh takes seconds to fail, so the calls that queued behind it share its failure.
  const bool has_just_failed = last_error_ && last_error_time_ > arrived;
  if ((!has_just_failed && refresh()) || job_.empty()) {
    work(link_.get(), stop);
    return true;
  }
  if (last_error_ || Clock::now() > arrived + kMoveTimeout) {
    fail(ErrorCode::kUnavailable, "sandbox {} cannot be reached now, and is kept: {}", id_,
         last_error_ ? last_error_->what() : "it is still waiting for a node");
  }
  return false;
}

std::string RemoteRunner::ask(NodeLink& node, const char* verb, std::string_view body) const {
  return node.call(verb, body, preemption_.get_token());
}

void RemoteRunner::start_polling() {
  poller_ = std::jthread([this](const std::stop_token& stop) { poll_node(stop); });
  const std::lock_guard lock(mutex_);
  status_.needs_tending = false;
}

// It only tries to lock `state_change_`, so the holder of that lock can join it.
void RemoteRunner::poll_node(const std::stop_token& stop) try {
  for (;; sleep_for(kNodePollInterval, stop)) {
    if (const std::unique_lock state_lock(state_change_, std::try_to_lock); state_lock) {
      refresh();
      if (job_.empty()) {
        // A thread keeps its stack until it is joined, and it cannot join itself.
        const std::lock_guard lock(mutex_);
        status_.needs_tending = true;
        return;
      }
    }
  }
} catch (const Error&) {
  return;  // The sleep was cancelled.
}

void RemoteRunner::tend(const std::stop_token& /*stop*/) {
  if (const std::unique_lock state_lock(state_change_, std::try_to_lock);
      state_lock && job_.empty()) {
    poller_ = {};
    const std::lock_guard lock(mutex_);
    status_.needs_tending = false;
  }
}

void RemoteRunner::launch(const Records::Edit& edit) {
  TunnelClaims::Claim tunnel = claim_tunnel();
  cluster_.share_authority(*home_);
  const std::string job = cluster_.new_job_name(*home_, id_);
  const Record record = cluster_.records().change(id_, [&](Record& next) {
    edit(next);
    next.job = job;
    next.failure.reset();
  });
  end_job(SandboxState::kPaused);
  job_ = job;
  tunnel_ = std::move(tunnel);
  try {
    cache_manifest(record.manifest);
    replace_file(job_file(), job, Durability::kSynced);
    Manifest wanted = record.manifest;
    if (record.is_cold) {
      wanted.cpu_class.clear();
    }
    cluster_.nomad().run(job, id_, wanted);
    await_first_report();
  } catch (const Error&) {
    end_job(SandboxState::kPaused);
    throw;
  }
  start_polling();
}

void RemoteRunner::await_first_report() {
  report_.emplace();
  const Deadline deadline = Clock::now() + kStartTimeout;
  Deadline next_check = Clock::now();
  while (!refresh()) {
    if (last_error_) {
      throw Error(*last_error_);
    }
    if (job_.empty() || Clock::now() > deadline) {
      fail(ErrorCode::kBootFailed, "no node has started it in time");
    }
    if (Clock::now() > next_check) {
      cluster_.nomad().require_progress(job_);
      next_check = Clock::now() + kJobCheckInterval;
    }
    sleep_for(kPollInterval, preemption_.get_token());
  }
}

// When Nomad stops the job, its node saves the sandbox as for a drain, unless it has lost the
// lease. So the node is first made to renew, which shows it a record that is deleted or reassigned.
void RemoteRunner::end_job(SandboxState state) {
  try {
    if (link_) {
      link_->call(verb::kRenew, {}, {}, kReportTimeout);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its next renewal tells it too.
  }
  drop_link();
  try {
    if (!job_.empty()) {
      cluster_.nomad().stop(job_);
    }
  } catch (const Error& error) {
    // Once the job file is gone, the launcher finds the job orphaned, and tries again.
    warn("job_not_stopped", fmt::format("{}: {}", job_, error.what()));
  }
  job_.clear();
  tunnel_.clear();
  ::unlink(job_file().c_str());
  const std::lock_guard lock(mutex_);
  status_.state = state;
  status_.reason.clear();
  status_.stored_bytes = manifest_.own_bytes();
  state_changed_.notify_all();
}

bool RemoteRunner::refresh() {
  last_error_.reset();
  // If the record names a new holder, the second round asks that holder.
  for (int round = 0; round < 2 && !job_.empty(); ++round) {
    try {
      if (link_) {
        const Secrets secrets = secrets_for(manifest_.network.value_or(network::Settings()));
        const auto [report, health, denials] = decode_report_answer(link_->call(
            verb::kReport, encode(secrets, true), preemption_.get_token(), kReportTimeout));
        pass_on(denials);
        // A job that Nomad has restarted has the same name and address, but is a new holder.
        if (!health.holder.empty() && health.holder != holder_) {
          fail(ErrorCode::kDisconnected, "the job has been restarted");
        }
        apply_report(report);
        apply_health(health);
        if (!report_->is_fenced && report_->state != SandboxState::kPaused) {
          return true;
        }
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the record says where it went.
    }
    try {
      const std::string holder = holder_;
      read_record();
      if (holder_ == holder) {
        break;
      }
    } catch (const Error& error) {
      last_error_ = error;
      last_error_time_ = Clock::now();
      break;
    }
  }
  return false;
}

void RemoteRunner::read_record() {
  const Record record = cluster_.records().read(id_);
  cache_manifest(record.manifest);
  if (std::exchange(recorded_loss_, record.loss) != record.loss && record.loss != status_.loss) {
    // A guest that boots its newest disk keeps what a call in flight has done so far, so that call
    // must fail and not be repeated. A guest that went back to a save has none of it, and the call
    // is sent again.
    if (!record.manifest.machine) {
      ++incarnation_;
    }
    note_loss(record.loss);
  }
  if (record.job != job_) {
    last_error_ = record.failure;
    end_job(SandboxState::kPaused);
    return;
  }
  const bool is_served = !record.holder.empty() && !record.address.empty();
  if (!is_served || record.holder != holder_) {
    drop_link();
  }
  if (is_served && !link_) {
    link_ = std::make_unique<NodeLink>(cluster_.tls(), record.address, job_);
    holder_ = record.holder;
    const std::lock_guard lock(mutex_);
    status_.node = record.node;
  } else if (Clock::now() > next_job_check_) {
    next_job_check_ = Clock::now() + kReportTimeout;
    // Someone stopped the job, or the last service died before it had made it.
    if (!cluster_.nomad().wants(job_)) {
      cluster_.nomad().run(job_, id_, record.manifest);
    }
  }
}

void RemoteRunner::pass_on(const Denials& denials) const {
  if (hooks_.on_denial) {
    for (const DenialEntry& entry : denials) {
      hooks_.on_denial(entry.with_time());
    }
  }
}

void RemoteRunner::apply_report(const Report& report) {
  const bool is_new_run = !status_.run || status_.run->run_id != report.run_id;
  if (is_new_run) {
    finish_run();
    activity_->begin_run(std::chrono::nanoseconds(report.cpu_time));
  }
  const network::Traffic counted = report_.value_or(report).traffic;
  traffic_.bytes_sent += report.traffic.bytes_sent - counted.bytes_sent;
  traffic_.bytes_received += report.traffic.bytes_received - counted.bytes_received;
  report_ = report;

  using std::chrono::nanoseconds;
  const std::lock_guard lock(mutex_);
  // A sandbox that its node reports as paused is moving to another node, and counts as running.
  const bool has_crashed = report.state == SandboxState::kCrashed;
  status_.state = has_crashed ? SandboxState::kCrashed : SandboxState::kRunning;
  status_.reason = report.reason;
  status_.run = {.run_id = report.run_id,
                 .started = Time(nanoseconds(report.started)),
                 .duration = nanoseconds(report.duration),
                 .cpu_time = nanoseconds(report.cpu_time),
                 .traffic_so_far = traffic_};
  status_.stored_bytes = report.stored_bytes;
  status_.last_snapshot_bytes = report.last_snapshot_bytes;
  footprint_ = {.private_memory = report.private_memory, .page_faults = report.page_faults};
  state_changed_.notify_all();
}

void RemoteRunner::apply_health(const Health& health) {
  const Health last = std::exchange(health_, health);
  incarnation_ += health.incarnation - last.incarnation;
  is_stalled_ = health.is_stalled;
  if (health.loss != last.loss) {
    note_loss(health.loss);
  }
}

void RemoteRunner::note_loss(const std::string& loss) {
  if (loss != status_.loss) {
    warn("work_lost", loss);
    const std::lock_guard lock(mutex_);
    status_.loss = loss;
  }
}

// May be called more than once for a run: the ledger does not count a run's figures twice.
void RemoteRunner::finish_run() {
  if (status_.run && hooks_.after_run) {
    hooks_.after_run(*status_.run);
  }
}

void RemoteRunner::drop_link() {
  if (!link_) {
    return;
  }
  link_.reset();
  holder_.clear();
  report_.emplace();
  health_ = {};
  is_stalled_ = false;
  close_idle_streams();
  finish_run();
  const std::lock_guard lock(mutex_);
  status_.node.clear();
  footprint_ = {};
}

void RemoteRunner::cache_manifest(const Manifest& manifest) {
  cluster_.garbage().keep(manifest);
  if (format_manifest(manifest) != format_manifest(manifest_) ||
      !std::filesystem::exists(folder_.manifest())) {
    write_manifest(folder_.manifest(), manifest, Durability::kSynced);
  }
  const std::lock_guard lock(mutex_);
  manifest_ = manifest;
}

void RemoteRunner::warn(std::string_view event, const std::string& detail) const {
  home_->options().log(LogLevel::kWarning, event, {{"sandbox", id_}, {"detail", detail}});
}

}  // namespace hutch::cluster
