// `hutch vm -- COMMAND`. It uses the library and no fleet, so a launch opens no database.

#include <sysexits.h>

#include <csignal>

#include "api/rest/process_json.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/job/local_files.h"
#include "cli/job/saved_job.h"
#include "cli/job/signal_relay.h"
#include "cli/job/streams.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "cli/vm.h"
#include "client/copy.h"
#include "sandbox/prerequisites.h"

namespace hutch::cli {

namespace {

// The standard error is the command's, so Hutch adds only what the user must know.
void log_briefly(std::string_view line) {
  if (line.find(" event=making_template ") != line.npos) {
    warn("preparing the image for this shape, once");
  } else if (line.find(" level=info ") == line.npos) {
    warn(trim(line));
  }
}

std::shared_ptr<Home> open_home(const VmFlags& flags) {
  require_kvm();
  HomeOptions options = flags.monitors.unchecked_options(default_home_path(), Log(log_briefly));
  options.network = flags.site.site();
  return std::make_shared<Home>(std::move(options), flags.backends());
}

// As it has when its guest reboots.
bool has_lost_command(const std::exception& failure) {
  const auto* const error = dynamic_cast<const Error*>(&failure);
  return error != nullptr && (error->code() == ErrorCode::kSandboxCrashed ||
                              error->code() == ErrorCode::kProcessNotFound);
}

class Job {
 public:
  explicit Job(VmFlags& flags)
      : flags_(flags),
        signals_(flags.request().name.has_value()),
        stop_(signals_.token()),
        home_(open_home(flags)),
        plan_(plan_job(flags, *home_)) {
    if (const std::optional<std::string>& path = flags.job.value().usage) {
      usage_file_ = open_file(*path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    }
  }

  int run() {
    try {
      start();
      follow();
      return finish();
    } catch (const std::exception& failure) {
      abandon(failure);
      if (signals_.interruption() == 0) {
        throw;
      }
    }
    const bool is_preempted =
        signals_.interruption() == SIGTERM || signals_.interruption() == SIGPIPE;
    return plan_.is_named() && is_preempted ? EX_TEMPFAIL
                                            : throw Interrupted{signals_.interruption()};
  }

 private:
  void start() {
    std::optional<SavedJob> saved;
    if (plan_.is_named()) {
      saved = open_saved_job(home_, plan_, flags_.job.value().restart);
    }
    progress_ =
        saved ? saved->progress : JobProgress{.input = {.has_ended = !plan_.command.open_stdin}};
    input_.emplace(progress_.input, stop_);
    if (saved) {
      wake_saved_job(*home_, *saved->sandbox, stop_);
      sandbox_ = saved->sandbox;
      has_command_ = true;
      output_ = sandbox_->processes().take_over(plan_.command.id, progress_.output,
                                                stop_following_.get_token());
      return;
    }
    for (const JobCopy& copy : plan_.copies_in) {
      check(::access(copy.source.c_str(), R_OK), "copy in {}", copy.source);
    }
    sandbox_ = Sandbox::create(home_, with_job_label(plan_), stop_);
    if (plan_.is_named() && plan_.sandbox.snapshot_id) {
      require_resumable(*sandbox_, stop_);
    }
    const LocalFiles files(sandbox_->files().as_user(plan_.command.user == "root" ? "root" : ""),
                           stop_);
    for (const JobCopy& copy : plan_.copies_in) {
      client::copy_in(files, copy.source, copy.destination, {.on_skipped = warn_of_skipped});
    }
    output_ =
        sandbox_->processes().stream(plan_.command, stop_, GuestProcesses::OnStop::kLeaveRunning);
    has_command_ = true;
  }

  void follow() {
    const std::stop_callback on_interrupt(stop_, [this] { stop_following_.request_stop(); });
    const SignalRelay::Passing passing(signals_, sandbox_->processes(), plan_.command.id);
    flags_.readiness.announce();
    std::optional<RawTerminal> terminal;
    if (plan_.command.terminal) {
      terminal.emplace();
    }
    const std::jthread feeder([this](const std::stop_token& stop) {
      input_.value().feed(sandbox_->processes(), plan_.command.id, plan_.is_named(), stop);
    });
    try {
      pass_output(output_.value(), progress_.output, stop_);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kDisconnected) {
        signals_.interrupt(SIGPIPE);
      }
      throw;
    }
  }

  int finish() {
    const ExitStatus exit = output_.value().exit();
    const Json described = api::exit_json(exit);
    const int status = flags_.job.value().command.report(described);
    const bool has_results = copy_out();
    write_usage(total_progress(), described);
    std::exchange(sandbox_, nullptr)->stop();
    if (!has_results && status == 0) {
      fail(ErrorCode::kFileNotFound,
           "the command succeeded, but did not leave all that was to be copied out");
    }
    return signals_.has_passed(exit.signal) ? throw Interrupted{exit.signal} : status;
  }

  // Returns false if the guest lacks any of the sources. As root, it can read all that the job
  // made.
  bool copy_out() const {
    const LocalFiles files(sandbox_->files().as_user("root"), stop_);
    bool has_all = true;
    for (const JobCopy& copy : plan_.copies_out) {
      try {
        client::copy_out(files, copy.source, copy.destination, {.on_skipped = warn_of_skipped});
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kFileNotFound) {
          throw;
        }
        warn(error.what());
        has_all = false;
      }
    }
    return has_all;
  }

  // After a failure or an interruption. `output_` stays open meanwhile, so that the guest keeps the
  // output that has not been passed on.
  void abandon(const std::exception& failure) {
    if (!sandbox_) {
      return;
    }
    const JobProgress progress = total_progress();
    const SandboxState state = sandbox_->status().state;
    const bool can_go_on =
        state == SandboxState::kCrashed ? progress_.launches > 0 : !has_lost_command(failure);
    if (!plan_.is_named() || !has_command_ || !can_go_on) {
      sandbox_->stop();
    } else if (state == SandboxState::kRunning) {
      save_job(*sandbox_, progress);
    }
    write_usage(progress, Json::Object());
  }

  // That of the earlier launches and this one.
  JobProgress total_progress() const {
    JobProgress progress = progress_;
    progress.input = input_.value().progress();
    ++progress.launches;
    const RunUsage run = sandbox_->status().run.value_or(RunUsage());
    progress.run_time_ns += run.duration.count();
    progress.host_cpu_time_ns += run.cpu_time.count();
    progress.traffic.bytes_sent += run.traffic_so_far.bytes_sent;
    progress.traffic.bytes_received += run.traffic_so_far.bytes_received;
    return progress;
  }

  // `usage` has the command's own figures, if it has ended.
  void write_usage(const JobProgress& progress, Json usage) {
    if (const Fd file = std::move(usage_file_)) {
      usage.set("launches", progress.launches);
      usage.set("runTimeMs", static_cast<double>(progress.run_time_ns) / 1e6);
      usage.set("hostCpuTimeMs", static_cast<double>(progress.host_cpu_time_ns) / 1e6);
      usage.set("bytesSent", progress.traffic.bytes_sent);
      usage.set("bytesReceived", progress.traffic.bytes_received);
      write_all(file.get(), to_bytes(usage.dump() + "\n"));
    }
  }

  VmFlags& flags_;
  SignalRelay signals_;
  const std::stop_token stop_;
  const std::shared_ptr<Home> home_;
  const JobPlan plan_;
  Fd usage_file_;
  JobProgress progress_;
  std::optional<JobInput> input_;
  std::shared_ptr<Sandbox> sandbox_;
  bool has_command_ = false;
  // A take_over() that is cancelled would leave nobody to hold the output, so it has its own token.
  std::stop_source stop_following_;
  std::optional<ProcessOutput> output_;
};

}  // namespace

int vm_of_job(VmFlags& flags) {
  return Job(flags).run();
}

}  // namespace hutch::cli
