#include "api/code/interpreter.h"
#include "api/format.h"
#include "api/tools/tools.h"
#include "base/fail.h"
#include "base/host_clock.h"
#include "base/text.h"
#include "hutch/files.h"
#include "hutch/sandbox.h"

namespace hutch::api {

namespace {

constexpr std::chrono::milliseconds kJobCheckInterval(500);

std::string state_of(const ProcessInfo& job) {
  if (job.job == JobState::kRunning || !job.exit) {
    return "is running";
  }
  return fmt::format("ended with exit code {}{}", job.exit->code,
                     job.exit->timed_out       ? ", at its timeout"
                     : job.exit->out_of_memory ? ", for want of memory"
                                               : "");
}

std::string list_jobs(const ToolCall& call) {
  std::string lines;
  for (const ProcessInfo& process : call.sandbox.processes().list(call.stop)) {
    if (process.job != JobState::kNone) {
      lines +=
          fmt::format("Job {} {}: {}\n", process.id, state_of(process),
                      quote(without_split_end(std::string_view(process.command).substr(0, 100))));
    }
  }
  return lines.empty() ? "There are no jobs." : cut_middle(lines, kMaxText);
}

ProcessInfo find_job(const ToolCall& call) try {
  return call.sandbox.processes().get(call.input.required_text("jobId"), call.stop);
} catch (const Error& error) {
  if (error.code() != ErrorCode::kProcessNotFound) {
    throw;
  }
  fail(error.code(), "No job has that id. {}", list_jobs(call));
}

struct LogPage {
  uint64_t offset = 0;
  uint64_t log_size = 0;
  std::string bytes;
};

// Without an offset, the end of the log. One past the end is from before the log began again.
LogPage read_log(const ToolCall& call, const std::string& id, std::optional<uint64_t> offset) {
  const GuestFiles files = call.sandbox.files().as_user("0");
  const std::string path = job_log_path(id);
  LogPage page{.log_size = files.stat(path, GuestFiles::Links::kFollow, call.stop).size};
  const uint64_t last_page = page.log_size - std::min<uint64_t>(page.log_size, kMaxText);
  page.offset = offset && *offset <= page.log_size ? *offset : last_page;
  FileReader reader = files.open(path, {page.offset, kMaxText}, call.stop);
  while (const std::optional<std::string> piece = reader.next()) {
    page.bytes += *piece;
  }
  page.bytes.resize(without_split_end(page.bytes).size());
  return page;
}

}  // namespace

Json read_job_tool(const ToolCall& call) {
  if (!call.input.has("jobId")) {
    return text_result(list_jobs(call));
  }
  const std::optional<uint64_t> offset = call.input.integer("offset", 0, INT64_MAX);
  const std::string awaited = call.input.text("waitFor").value_or("");
  const std::chrono::milliseconds usual =
      awaited.empty() ? std::chrono::seconds(0) : kLongestToolCall;
  const Deadline give_up =
      Clock::now() + std::min(call.input.seconds("waitSeconds").value_or(usual), call.time_left());
  ProcessInfo job = find_job(call);
  const auto has_come = [&] {
    const auto has_it = [&](const LogPage& page) {
      return page.bytes.find(awaited) != std::string::npos;
    };
    const LogPage page = read_log(call, job.id, offset);
    return has_it(page) ||
           (page.offset + kMaxText < page.log_size && has_it(read_log(call, job.id, {})));
  };
  while (job.job == JobState::kRunning && Clock::now() < give_up &&
         (awaited.empty() || !has_come())) {
    HostClock::real().sleep_for(kJobCheckInterval, call.stop);
    job = find_job(call);
  }
  if (job.id.starts_with(kCodeIdPrefix)) {
    return read_code_job(call, job.id, !job.exit);
  }
  const LogPage page = read_log(call, job.id, offset);
  const uint64_t end = page.offset + page.bytes.size();
  std::string text =
      fmt::format("[Job {} {}.{}]\n{}", job.id, state_of(job),
                  page.offset > 0 ? fmt::format(" Its log from byte {}:", page.offset) : "",
                  without_split_start(page.bytes));
  if (job.job == JobState::kRunning || end < page.log_size) {
    text += fmt::format("\n[To read on, pass offset {}.]", end);
  }
  return text_result(text);
}

Json stop_job_tool(const ToolCall& call) {
  const ProcessInfo job = find_job(call);
  if (job.job != JobState::kRunning && job.exit) {
    return text_result(fmt::format("Job {} had already {}.", job.id, state_of(job)));
  }
  call.sandbox.processes().kill(job.id, call.stop);
  return text_result(fmt::format("Stopped job {}.", job.id));
}

}  // namespace hutch::api
