// The part of RemoteRunner that gives a sandbox a job, and keeps track of where that is.

#include "base/fail.h"
#include "base/random.h"
#include "service/cluster/remote_runner.h"

namespace hutch::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kFollowInterval = 1s;
constexpr auto kPollInterval = 100ms;
constexpr auto kJobCheckInterval = 1s;
constexpr auto kReportTimeout = 10s;
// A node may have to make a template first, and move gigabytes.
constexpr auto kStartTimeout = 20min;
constexpr auto kMoveTimeout = 10min;

void sleep_for(Clock::duration time, const std::stop_token& stop = {}) {
  wait_ready(-1, 0, Clock::now() + time, stop);
}

}  // namespace

void RemoteRunner::when_settled(const std::function<void(NodeLink* node)>& work,
                                const std::stop_token& stop) {
  for (const Deadline deadline = Clock::now() + kMoveTimeout;; sleep_for(kPollInterval, stop)) {
    const std::lock_guard turn(state_change_);
    if (status_.state == SandboxState::kStopped) {
      fail_stopped();
    }
    if (look() || job_.empty()) {
      try {
        work(link_.get());
        return;
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kDisconnected || Clock::now() > deadline) {
          throw;
        }
      }
    } else if (trouble_ || Clock::now() > deadline) {
      fail(ErrorCode::kUnavailable, "sandbox {} cannot be reached now, and is kept: {}", id_,
           trouble_ ? trouble_->what() : "it is still waiting for a node");
    }
  }
}

void RemoteRunner::follow(const std::stop_token& stop) try {
  for (;; sleep_for(kFollowInterval, stop)) {
    if (const std::unique_lock turn(state_change_, std::try_to_lock); turn) {
      look();
      if (job_.empty()) {
        return;
      }
    }
  }
} catch (const Error&) {
  return;  // The sleep was cancelled.
}

void RemoteRunner::launch(const Records::Edit& edit) {
  cluster_.share_authority(*home_);
  const std::string job = fmt::format("hutch-{}-{}", id_, random_id(4));
  const Record record = cluster_.records().change(id_, [&](Record& next) {
    edit(next);
    next.job = job;
    next.failure.reset();
  });
  end_job(SandboxState::kPaused);
  job_ = job;
  try {
    keep_manifest(record.manifest);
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
  follower_ = std::jthread([this](const std::stop_token& stop) { follow(stop); });
}

void RemoteRunner::await_first_report() {
  report_.emplace();
  const Deadline deadline = Clock::now() + kStartTimeout;
  Deadline next_check = Clock::now();
  while (!look()) {
    if (trouble_) {
      throw Error(*trouble_);
    }
    if (job_.empty() || Clock::now() > deadline) {
      fail(ErrorCode::kBootFailed, "no node has started it in time");
    }
    if (Clock::now() > next_check) {
      cluster_.nomad().require_progress(job_);
      next_check = Clock::now() + kJobCheckInterval;
    }
    sleep_for(kPollInterval);
  }
}

// The job's node, if it still has the sandbox, saves it as for a drain unless the record forbids.
void RemoteRunner::end_job(SandboxState state) {
  try {
    if (link_) {
      link_->call(verb::kLook, {}, kReportTimeout);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its next renewal tells it too.
  }
  drop_link();
  try {
    if (!job_.empty()) {
      cluster_.nomad().stop(job_);
    }
  } catch (const Error& error) {
    warn("job_not_stopped", fmt::format("{}: {}", job_, error.what()));
  }
  job_.clear();
  ::unlink(job_file().c_str());
  const std::lock_guard lock(mutex_);
  status_.state = state;
  status_.reason.clear();
  status_.stored_bytes = manifest_.own_bytes();
}

bool RemoteRunner::look() {
  trouble_.reset();
  // The second round is with the link that the record has led to.
  for (int round = 0; round < 2 && !job_.empty(); ++round) {
    try {
      if (link_) {
        const Secrets secrets = secrets_for(manifest_.network.value_or(network::Settings()));
        const std::string answer =
            link_->call(verb::kReport, encode(secrets, true), kReportTimeout);
        Decoder decoder(to_bytes(answer));
        const auto report = decoder.get<Report>();
        const auto condition = get_appended<Condition>(decoder);
        // A job that Nomad has restarted has the same name and address, but is a new holder.
        if (!condition.holder.empty() && condition.holder != holder_) {
          fail(ErrorCode::kDisconnected, "the job has been restarted");
        }
        take_report(report);
        take_condition(condition);
        if (!report_->is_held && report_->state != SandboxState::kPaused) {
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
      trouble_ = error;
      break;
    }
  }
  return false;
}

void RemoteRunner::read_record() {
  const Record record = cluster_.records().read(id_);
  keep_manifest(record.manifest);
  if (std::exchange(recorded_loss_, record.loss) != record.loss && record.loss != status_.loss) {
    // A disk that is booted has what a call in flight has done so far, so that call must fail.
    // After a return to a save, it is sent again.
    if (!record.manifest.machine) {
      ++incarnation_;
    }
    note_loss(record.loss);
  }
  if (record.job != job_) {
    trouble_ = record.failure;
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

void RemoteRunner::take_report(const Report& report) {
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
  // One that is paused on its node is on its way to another.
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
}

void RemoteRunner::take_condition(const Condition& condition) {
  const Condition last = std::exchange(condition_, condition);
  incarnation_ += condition.incarnation - last.incarnation;
  is_stalled_ = condition.is_stalled;
  if (condition.loss != last.loss) {
    note_loss(condition.loss);
  }
}

void RemoteRunner::note_loss(const std::string& loss) {
  if (loss != status_.loss) {
    warn("work_lost", loss);
    const std::lock_guard lock(mutex_);
    status_.loss = loss;
  }
}

// The ledger takes a run's figures any number of times.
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
  condition_ = {};
  is_stalled_ = false;
  close_idle_streams();
  finish_run();
  const std::lock_guard lock(mutex_);
  status_.node.clear();
  footprint_ = {};
}

void RemoteRunner::keep_manifest(const Manifest& manifest) {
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
