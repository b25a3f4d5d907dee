#include "sandbox/monitor/monitor_process.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <fstream>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "sandbox/monitor/footprint.h"
#include "sandbox/store/draft.h"

namespace hutch {
namespace {

constexpr size_t kMaxLogSize = 64 * kKiB;
constexpr size_t kMaxLineSize = 300;

std::string printable(std::string_view line) {
  return escape(line.substr(0, kMaxLineSize));
}

// The console's line about a kernel panic, or else its last line that is not about the reboot.
std::string_view pick_console_line(std::span<const std::string_view> console) {
  const auto panic = std::ranges::find_if(
      console, [](std::string_view line) { return line.find("Kernel panic") != line.npos; });
  if (panic != console.end()) {
    return *panic;
  }
  const auto last = std::find_if(console.rbegin(), console.rend(), [](std::string_view line) {
    return line.find("reboot: ") == line.npos;
  });
  return last == console.rend() ? std::string_view() : *last;
}

}  // namespace

std::optional<MonitorLog> read_monitor_log(const RunFolder& folder) {
  const Fd file(::open(folder.monitor_log().c_str(), O_RDONLY | O_CLOEXEC));
  std::string log(file ? std::min(file_size(file.get()), kMaxLogSize) : 0, '\0');
  read_at(file.get(), 0, to_mutable_bytes(log));

  const std::vector<std::string_view> lines = split(log, '\n');
  if (lines.empty()) {
    return std::nullopt;
  }
  const std::string_view reason = lines.front();
  return MonitorLog{printable(reason),
                    log.substr(std::min(log.find(reason) + reason.size() + 1, log.size()))};
}

std::optional<std::string> read_end_reason(const RunFolder& folder) {
  const std::optional<MonitorLog> log = read_monitor_log(folder);
  if (!log) {
    return std::nullopt;
  }
  const std::string_view line = pick_console_line(split(log->console, '\n'));
  return line.empty() ? log->reason : fmt::format("{} (console: {})", log->reason, printable(line));
}

MonitorProcess::MonitorProcess(ChildProcess process, CgroupLimits limits, CloseOnFork lifeline,
                               RunFolder folder, Reaper& reaper)
    : process_(std::move(process)),
      limits_(std::make_shared<CgroupLimits>(std::move(limits))),
      lifeline_(std::move(lifeline)),
      folder_(std::move(folder)),
      reaper_(reaper) {
  read_start_time();
}

// A run's start is stored as the modification time of the control socket, which is made as the
// monitor starts. So a later supervisor reads the same start, and derives the same run id.
void MonitorProcess::read_start_time() {
  const Fd socket = open_file(folder_.control_socket(), O_PATH);
  const std::chrono::nanoseconds modified(modification_time_ns(socket.get()));

  const std::lock_guard lock(mutex_);
  began_ = Clock::now();
  usage_.started = std::chrono::system_clock::time_point(modified);
  usage_.run_id = fmt::format("{}-{}", process_.pid, usage_.started.time_since_epoch().count());
  usage_.duration = {};
}

void MonitorProcess::recall_duration() {
  const std::lock_guard lock(mutex_);
  const std::chrono::nanoseconds by_date = std::chrono::system_clock::now() - usage_.started;
  const std::chrono::nanoseconds age = age_of(process_.pid);
  began_ = Clock::now() - (by_date.count() < 0 ? age : std::min(by_date, age));
}

void MonitorProcess::restart_duration() {
  std::error_code failure;
  std::filesystem::last_write_time(folder_.control_socket(), std::chrono::file_clock::now(),
                                   failure);
  if (failure) {
    fail_errno(failure.value(), "set the time of " + folder_.control_socket().native());
  }
  read_start_time();
}

MonitorProcess::~MonitorProcess() {
  if (lifeline_) {
    kill();
  }
}

bool MonitorProcess::has_ended(Deadline deadline) const {
  return wait_ready(process_.pidfd.get(), POLLIN, deadline);
}

void MonitorProcess::signal(int number) const {
  ::syscall(SYS_pidfd_send_signal, process_.pidfd.get(), number, nullptr, 0);
}

void MonitorProcess::kill() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(killed_, true)) {
    return;
  }
  signal(SIGKILL);
  // A cgroup can be removed only once it is empty, so it is kept until the monitor ends.
  reaper_.reap(Fd(::fcntl(process_.pidfd.get(), F_DUPFD_CLOEXEC, 0)), std::move(limits_));
}

std::string MonitorProcess::end_reason() {
  const std::lock_guard lock(mutex_);
  if (std::optional<std::string> logged = read_end_reason(folder_)) {
    return std::move(*logged);
  }
  if (killed_ || !has_ended()) {
    return "its monitor was killed";
  }
  std::string reason = describe_death(process_.pidfd.get(), *limits_, reaper_.oom_kills());
  // For later calls, and later supervisors. An ofstream ignores errors, as from a full disk.
  std::ofstream(folder_.monitor_log()) << reason;
  return reason;
}

bool MonitorProcess::is_stalled() const {
  const Fd log(::open(folder_.monitor_log().c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock{.l_type = F_RDLCK};
  return log && ::fcntl(log.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

std::shared_ptr<CgroupLimits> MonitorProcess::limits() {
  const std::lock_guard lock(mutex_);
  if (killed_) {
    fail(ErrorCode::kSandboxCrashed, "its monitor was killed");
  }
  return limits_;
}

RunUsage MonitorProcess::usage() {
  clockid_t clock = 0;
  timespec used{};
  const bool measured =
      ::clock_getcpuclockid(process_.pid, &clock) == 0 && ::clock_gettime(clock, &used) == 0;
  // Once the monitor has ended, its pid may be another process's, so the last sample stands.
  const bool alive = !has_ended();

  const std::lock_guard lock(mutex_);
  if (measured && alive) {
    using std::chrono::nanoseconds;
    const auto cpu_time = std::chrono::seconds(used.tv_sec) + nanoseconds(used.tv_nsec);
    usage_.cpu_time = std::max(usage_.cpu_time, cpu_time);
    usage_.duration = Clock::now() - began_;
  }
  return usage_;
}

SandboxFootprint MonitorProcess::footprint() const {
  return footprint_of(process_.pid);
}

}  // namespace hutch
