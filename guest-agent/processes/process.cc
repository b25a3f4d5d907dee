#include "guest-agent/processes/process.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/fail.h"
#include "guest-agent/processes/serving.h"

namespace hutch::agent {
namespace {

constexpr int kTimedOut = 124;
constexpr int kSignalBase = 128;
constexpr std::chrono::hours kLongestAwake(1);

int64_t milliseconds_since_1970() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

}  // namespace

Process::Watcher::Watcher(std::shared_ptr<Process> process, Call& call)
    : process_(std::move(process)), call_(call) {
  process_->watchers_.push_back(this);
}

Process::Watcher::~Watcher() {
  std::erase(process_->watchers_, this);
  if (held_from_) {
    release_hold();
    process_->update_holds();
  }
}

void Process::Watcher::hold_output_from(OutputOffsets offsets) {
  if (is_replaced_) {
    return;
  }
  release_hold();
  process_->out_holds_.insert(offsets.out);
  process_->err_holds_.insert(offsets.err);
  held_from_ = offsets;
  process_->update_holds();
}

void Process::Watcher::release_hold() {
  if (const std::optional<OutputOffsets> held = std::exchange(held_from_, std::nullopt)) {
    process_->out_holds_.extract(held->out);
    process_->err_holds_.extract(held->err);
  }
}

void Process::Watcher::take_over() {
  for (Watcher* other : process_->watchers_) {
    other->is_replaced_ = other != this;
    other->release_hold();
  }
}

Process::Process(EventLoop& loop, Cgroups& cgroups, const Command& command, size_t fingerprint,
                 Launch launch, StandardStreams streams)
    : cgroups_(cgroups),
      fingerprint_(fingerprint),
      info_{.id = command.id,
            .command = summary_of(command),
            .user = launch.user.name,
            .has_terminal = command.terminal.has_value(),
            .started_at_ms = milliseconds_since_1970()},
      input_(loop, std::move(streams.agent.in), info_.has_terminal, [this] { on_change(); }),
      out_(loop, std::move(streams.agent.out), [this] { on_change(); }),
      err_(loop, std::move(streams.agent.err), [this] { on_change(); }),
      cgroup_(cgroups.take(command.limits)),
      owner_(launch.user.uid),
      as_job_(command.as_job),
      waits_for_output_(command.waits_for_output),
      note_(command.note) {
  if (as_job_ == AsJob::kAtOnce) {
    make_job();
  }
  if (command.timeout_ms > 0) {
    constexpr uint64_t kCentury = uint64_t{100} * 365 * 24 * 3600 * 1000;
    timeout_.emplace(loop, [this] { on_timeout(); });
    timeout_->start(std::chrono::milliseconds(std::min(command.timeout_ms, kCentury)));
  }
  // Nothing may throw after this, since the child runs on memory that this object owns.
  started_at_ = Clock::now();
  child_ = std::make_unique<Child>(std::move(launch), streams, cgroup_->fd());
  info_.pid = child_->pid();
  terminal_ = std::move(streams.terminal);
}

Process::~Process() {
  if (cgroup_) {
    cgroups_.give_back(std::move(cgroup_));
  }
}

ProcessInfo Process::info() const {
  ProcessInfo info = info_;
  info.output_size = {.out = out_.buffer().size(), .err = err_.buffer().size()};
  if (log_) {
    info.job = is_running_job() ? JobState::kRunning : JobState::kEnded;
  }
  return info;
}

void Process::make_job() {
  if (!log_) {
    log_ = std::make_shared<JobLog>(job_log_path(id()), owner_);
    job_since_ = Clock::now();
    out_.copy_to(log_);
    err_.copy_to(log_);
  }
}

bool Process::is_working_job() const {
  return log_ && Clock::now() - job_since_ < kLongestAwake && cgroup_ && has_processes() &&
         !only_serve(cgroup_->processes());
}

const OutputBuffer& Process::output(OutputStream stream) const {
  return (stream == OutputStream::kStdout ? out_ : err_).buffer();
}

size_t Process::memory_size() const {
  return out_.buffer().memory_size() + err_.buffer().memory_size() + note_.size();
}

void Process::signal(int number) {
  if (child_) {
    // A child that has only just started does not lead its group yet.
    if (::kill(-info_.pid, number) < 0) {
      ::kill(info_.pid, number);
    }
  } else if (cgroup_ && cgroup_->is_populated()) {
    ::kill(-info_.pid, number);
  }
}

void Process::kill() {
  was_killed_ = true;
  if (child_) {
    // Root may have moved the process to another cgroup.
    ::kill(info_.pid, SIGKILL);
  }
  if (cgroup_) {
    cgroup_->kill();
    is_dying_ = cgroup_->is_populated();
  }
  stop_waiting_for_output();
}

void Process::on_timeout() {
  if (child_ && !waits_for_output_) {
    kill();
  } else if (child_) {
    ::kill(info_.pid, SIGKILL);
  }
  if (child_ || waits_for_output_) {
    status_.timed_out = true;
    status_.code = kTimedOut;
  }
  stop_waiting_for_output();
}

void Process::stop_waiting_for_output() {
  if (std::exchange(waits_for_output_, false) && !child_) {
    out_.end_with_pending();
    err_.end_with_pending();
  }
}

void Process::resize(TerminalSize size) {
  if (!info_.has_terminal) {
    fail(ErrorCode::kInvalidArgument, "process {} has no terminal to resize", id());
  }
  if (terminal_) {
    resize_terminal(terminal_.get(), size);
  }
}

void Process::on_reaped(pid_t pid, int wait_status) {
  if (!child_ || pid != info_.pid) {
    return;
  }
  status_.duration_ns = std::chrono::nanoseconds(Clock::now() - started_at_).count();
  status_.signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  status_.code = status_.signal != 0 ? kSignalBase + status_.signal : WEXITSTATUS(wait_status);
  status_.usage = cgroup_->usage();
  status_.out_of_processes = cgroup_->ran_out_of_processes();
  status_.out_of_cpu_time = cgroup_->ran_out_of_cpu_time();
  if (status_.timed_out || status_.out_of_cpu_time) {
    status_.timed_out = true;
    status_.code = kTimedOut;
    is_dying_ = (was_killed_ || status_.out_of_cpu_time) && cgroup_->is_populated();
  } else if (status_.code == kSignalBase + SIGKILL) {
    status_.out_of_memory = cgroup_->ran_out_of_memory();
  }
  if (const std::string failure = child_->failure(); !failure.empty()) {
    Capture& errors = terminal_ ? out_ : err_;
    errors.add_note(fmt::format("hutch: {}{}", failure, terminal_ ? "\r\n" : "\n"));
  }
  if (as_job_ == AsJob::kIfLeftRunning && !was_killed_ && cgroup_->is_populated()) {
    make_job();
  }
  input_.drop();
  // The agent itself keeps a terminal open, so that would never end.
  if (!waits_for_output_ || terminal_) {
    out_.end_with_pending();
    err_.end_with_pending();
  }
  child_.reset();
  on_change();
}

// The last process of a killed tree is the command's first process or an orphan, so the agent is
// the one to reap it. By then its files are closed and it has left the cgroup: see do_exit() in
// kernel/exit.c.
void Process::check_dying() {
  if (is_dying_ && !cgroup_->is_populated()) {
    is_dying_ = false;
    on_change();
  }
}

void Process::on_change() {
  if (!exit() && !child_ && !is_dying_ && out_.has_ended() && err_.has_ended()) {
    info_.exit = status_;
    if (log_ && !has_processes()) {
      log_->add_note(fmt::format("The job ended with exit code {}.", status_.code));
    }
  }
  for (const Watcher* watcher : watchers_) {
    watcher->call_.wake();
  }
}

void Process::update_holds() {
  const auto slowest = [](const std::multiset<uint64_t>& holds) {
    return holds.empty() ? std::nullopt : std::optional(*holds.begin());
  };
  out_.set_slowest_reader(slowest(out_holds_));
  err_.set_slowest_reader(slowest(err_holds_));
}

// A cgroup with processes left in it stays, so that kill() still reaches them.
void Process::tidy() {
  timeout_.reset();
  terminal_.reset();
  if (!is_dying_ && !cgroup_->is_populated()) {
    cgroups_.give_back(std::move(cgroup_));
  }
}

}  // namespace hutch::agent
