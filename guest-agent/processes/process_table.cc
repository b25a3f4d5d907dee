#include "guest-agent/processes/process_table.h"

#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::agent {
namespace {

// With these limits, a ProcessList of all processes fits in one frame.
constexpr size_t kMaxRunning = 1024;
constexpr size_t kMaxCollected = 32;
constexpr size_t kMaxUncollected = 256;

constexpr size_t kMaxFinishedOutput = 8 * kMiB;

Fd watch_child_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGCHLD);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Fd(check(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch for exits"));
}

// Hashes everything that decides a command's result. The timeout, the terminal's size and the way
// of following are left out, because they may differ in a retry.
size_t fingerprint_of(const Start& request) {
  const Command& command = request.command;
  std::vector<std::string> environment = command.environment;
  std::ranges::sort(environment);
  return std::hash<std::string>()(encode(command.argv, command.shell, command.cwd, environment,
                                         command.user, command.terminal.has_value(), request.input,
                                         request.later_input_hash, command.limits));
}

}  // namespace

ProcessTable::ProcessTable(EventLoop& loop, const LaunchPlanner& planner,
                           std::function<void()> on_exit)
    : loop_(loop),
      planner_(planner),
      on_exit_(std::move(on_exit)),
      child_signals_(watch_child_signals()),
      watch_(loop.watch(child_signals_.get(), EPOLLIN, [this](uint32_t) { reap(); })) {}

std::shared_ptr<Process> ProcessTable::find_repeated(const Start& request) const {
  std::shared_ptr<Process> process = find(request.command.id);
  if (!process || process->is_inherited()) {
    return nullptr;
  }
  if (process->fingerprint() != fingerprint_of(request)) {
    fail_id_is_taken(process->info());
  }
  return process;
}

std::shared_ptr<Process> ProcessTable::start(const Start& request) {
  const Command& command = request.command;
  const std::string_view input = request.input;
  if (running_.size() >= kMaxRunning) {
    fail(ErrorCode::kLimitExceeded, "the sandbox is running {} commands, which is the limit",
         kMaxRunning);
  }
  Launch launch = planner_.plan(command);
  const uid_t owner = launch.user.uid;
  StandardStreams streams = command.terminal
                                ? make_terminal(*command.terminal, owner)
                                : make_pipes(command.open_stdin || !input.empty(), owner);
  running_.reserve(running_.size() + 1);
  const auto process = std::make_shared<Process>(loop_, cgroups_, command, fingerprint_of(request),
                                                 std::move(launch), std::move(streams));
  running_.push_back(process);
  std::erase_if(finished_, [&](const auto& inherited) { return inherited->id() == command.id; });
  if (!input.empty()) {
    process->input().write(input);
    if (!command.open_stdin) {
      process->input().finish();
    }
  }
  return process;
}

std::shared_ptr<Process> ProcessTable::find(std::string_view id) const {
  for (const auto* processes : {&running_, &finished_}) {
    const auto found = std::ranges::find(*processes, id, &Process::id);
    if (found != processes->end()) {
      return *found;
    }
  }
  return nullptr;
}

std::shared_ptr<Process> ProcessTable::get(std::string_view id) const {
  std::shared_ptr<Process> process = find(id);
  if (!process) {
    fail(ErrorCode::kProcessNotFound,
         "the sandbox has no process {}; of those that have finished, only the latest are kept",
         quote(id));
  }
  return process;
}

std::vector<ProcessInfo> ProcessTable::list() const {
  std::vector<ProcessInfo> infos;
  for (const auto* processes : {&finished_, &running_}) {
    for (const auto& process : *processes) {
      infos.push_back(process->info());
    }
  }
  std::ranges::stable_sort(infos, {}, &ProcessInfo::started_at_ms);
  return infos;
}

bool ProcessTable::has_working_job() const {
  return std::ranges::any_of(running_, &Process::is_working_job) ||
         std::ranges::any_of(finished_, &Process::is_working_job);
}

void ProcessTable::reap() {
  signalfd_siginfo signal{};
  if (::read(child_signals_.get(), &signal, sizeof signal) < 0) {
    return;
  }
  int status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
    for (const auto& process : running_) {
      process->on_reaped(pid, status);
    }
  }
  for (const auto* processes : {&running_, &finished_}) {
    for (const auto& process : *processes) {
      process->check_dying();
    }
  }
  on_exit_();
}

void ProcessTable::tidy() {
  const size_t finished_before = finished_.size();
  std::erase_if(running_, [&](const auto& process) {
    if (process->exit()) {
      finished_.push_back(process);
    }
    return process->exit().has_value();
  });
  if (finished_.size() > finished_before) {
    for (const auto& process : std::span(finished_).subspan(finished_before)) {
      process->tidy();
    }
    forget_excess();
    cgroups_.tidy();
  }
}

// Keeps the newest. Processes whose exit no client has seen have a quota of their own, so a run of
// quick commands cannot push them out.
void ProcessTable::forget_excess() {
  size_t output_size = 0;
  for (const bool collected : {false, true}) {
    size_t places = collected ? kMaxCollected : kMaxUncollected;
    for (auto process = finished_.rbegin(); process != finished_.rend(); ++process) {
      if (!*process || (*process)->is_collected() != collected) {
        continue;
      }
      const size_t size = (*process)->memory_size();
      if (places > 0 &&
          (output_size + size <= kMaxFinishedOutput || (*process)->is_running_job())) {
        --places;
        output_size += size;
      } else {
        process->reset();
      }
    }
  }
  std::erase(finished_, nullptr);
}

void ProcessTable::free_finished_ids() {
  tidy();
  for (const auto& process : finished_) {
    process->mark_inherited();
  }
}

void ProcessTable::forget_finished() {
  tidy();
  finished_.clear();
  cgroups_.tidy();
}

}  // namespace hutch::agent
