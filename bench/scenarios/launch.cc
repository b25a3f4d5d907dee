#include <poll.h>

#include "base/child.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "bench/host_costs.h"
#include "bench/scenarios/scenarios.h"
#include "sandbox/monitor/footprint.h"

namespace hutch::bench {
namespace {

// One `hutch vm -- COMMAND`.
class LaunchedJob {
 public:
  LaunchedJob(std::vector<std::string> words, const std::vector<std::string>& argv, int input)
      : argv_(argv) {
    words.insert(words.end(), {"--usage", "/proc/self/fd/3", "--"});
    words.insert(words.end(), argv.begin(), argv.end());
    process_.emplace(Launch{.arguments = words,
                            .fds = {input, output_.get(), errors_.get(), usage_.writer.get()}});
    usage_.writer.reset();
  }

  pid_t pid() const { return process_.value().pid(); }
  std::string output() const { return read_file(fmt::format("/proc/self/fd/{}", output_.get())); }
  bool has_ended(Deadline deadline) const {
    return wait_ready(process_.value().pidfd(), POLLIN, deadline);
  }

  // The job writes its usage once it has the command's result, and before it stops its sandbox.
  void await_result() const { wait_ready(usage_.reader.get(), POLLIN, kNoDeadline); }

  void await_exit() {
    if (const int status = process_.value().wait(); status != 0) {
      fail_command(argv_, "a batch job", status, last_lines(errors_.get()));
    }
  }

 private:
  std::vector<std::string> argv_;
  Fd output_ = make_memory_file("");
  Fd errors_ = make_memory_file("");
  Pipe usage_ = make_pipe();
  std::optional<Child> process_;
};

void time_launch(Trial& trial, const Metric& metric, const Probe& probe) {
  const Fd no_input = open_file("/dev/null", O_RDONLY);
  std::optional<LaunchedJob> job;
  trial.recorder().time(metric, [&] {
    job.emplace(trial.subject().job_command(), probe.argv, no_input.get());
    job->await_result();
  });
  job.value().await_exit();
  if (probe.output && job->output() != *probe.output) {
    fail(ErrorCode::kInternal, "{} printed {} in a batch job", probe.argv.front(),
         quote(job->output()));
  }
}

// That of the job's process and its network helper, and the monitor's that is not its guest's.
uint64_t memory_beside_guest(pid_t job) {
  uint64_t total = footprint_of(job).private_memory;
  for (const Path& thread : list_folder(fmt::format("/proc/{}/task", job))) {
    const std::string children = read_file_if_present(thread / "children").value_or("");
    for (const std::string_view word : split(children, ' ')) {
      const pid_t child = parse_integer<pid_t>(word).value();
      const bool is_monitor = trim(read_file(fmt::format("/proc/{}/comm", child))) == "hutch-vmm";
      total += is_monitor ? own_memory_of(child) : footprint_of(child).private_memory;
    }
  }
  return total;
}

void measure_job_memory(Trial& trial) {
  Pipe input = make_pipe();
  LaunchedJob job(trial.subject().job_command(), {"cat"}, input.reader.get());
  write_all(input.writer.get(), to_bytes("ready"));
  while (job.output().empty() && !job.has_ended(Clock::now() + std::chrono::milliseconds(50))) {
    trial.recorder().check_in();
  }
  // Long enough for the job's background work to have run.
  job.has_ended(Clock::now() + std::chrono::seconds(2));
  const uint64_t memory = job.has_ended({}) ? 0 : memory_beside_guest(job.pid());
  input.writer.reset();
  job.await_exit();
  trial.record(size("launch_memory", "private memory that a batch job adds to its guest's"),
               static_cast<double>(memory));
}

}  // namespace

// A peer is one process for each guest anyway, so its launch is its usual start.
void launch_job(Trial& trial) {
  const bool is_peer = !trial.traits().is_service;
  if (!is_peer && trial.subject().job_command().empty()) {
    return;
  }
  for (const auto& [word, probe] : probes_for(trial, "launch_")) {
    if (is_peer) {
      trial.time_start(duration("launch_" + word, "launch"), Start::kRestore, probe);
    } else {
      time_launch(trial, duration("launch_" + word, "launch to " + probe.label), probe);
    }
  }
  if (!is_peer && trial.wants("launch_memory") && !trial.recorder().is_counting()) {
    measure_job_memory(trial);
  }
}

}  // namespace hutch::bench
