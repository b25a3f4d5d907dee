// The tools that run a command, and that read or stop one which has become a job.

#include "api/code/interpreter.h"
#include "api/format.h"
#include "api/tools/tools.h"
#include "base/cancel.h"
#include "base/fail.h"
#include "base/host_clock.h"
#include "base/linked_stop.h"
#include "base/random.h"
#include "base/text.h"
#include "base/ticker.h"
#include "hutch/files.h"
#include "hutch/sandbox.h"

namespace hutch::api {

namespace {

constexpr size_t kMaxOutput = 32 * kKiB;
constexpr std::chrono::milliseconds kJobCheckInterval(500);

// The limit is on the JSON text, in which one byte of output may take six.
Json outcome_of(const KeptOutput& out, const KeptOutput& err, std::optional<int> code) {
  for (size_t limit = kMaxOutput;; limit = limit * 4 / 5) {
    Json outcome = code ? Json::Object{{"exitCode", *code}} : Json::Object();
    outcome.set("stdout", output_text(out, limit));
    outcome.set("stderr", output_text(err, limit));
    if (outcome.dump().size() <= kMaxText) {
      return outcome;
    }
  }
}

Json job_result(Json outcome, const std::string& id, std::string note) {
  outcome.set("jobId", id);
  outcome.set("log", job_log_path(id));
  outcome.set("note", std::move(note));
  return structured_result(std::move(outcome));
}

std::string how_to_follow(const ProcessInfo& job) {
  return fmt::format(
      "Its output goes to the log, whose last line will give its exit code. Use runtime_read_job "
      "if you have it. Otherwise read the log, wait with `while kill -0 {0}; do sleep 1; done`, or "
      "stop it with `kill -- -{0}`.",
      job.pid);
}

Json ended_result(const ToolCall& call, const Command& command, const CommandResult& ran) {
  Json outcome = outcome_of(ran.out, ran.err, ran.exit.code);
  if (ran.exit.timed_out) {
    outcome.set("note", fmt::format("The command was killed after {} s. Leave timeoutSeconds out "
                                    "to let a long command go on as a job.",
                                    static_cast<double>(command.timeout_ms) / 1000));
  } else if (ran.exit.out_of_memory) {
    outcome.set("note",
                fmt::format("The command was killed because the sandbox's {} of memory ran out.",
                            format_size(call.sandbox.shape().memory)));
  } else if (ran.job == JobState::kRunning) {
    return job_result(
        std::move(outcome), ran.id,
        "What the command left running goes on as a job. Its output goes to the log.");
  }
  return structured_result(std::move(outcome));
}

Json output_so_far(const ToolCall& call, const std::string& id) {
  ProcessOutput output = call.sandbox.processes().attach(id, {}, call.stop);
  const OutputOffsets end = output.process().output_size;
  KeptOutput out;
  KeptOutput err;
  while (out.size < end.out || err.size < end.err) {
    const std::optional<OutputChunk> chunk = output.next();
    if (!chunk) {
      break;
    }
    KeptOutput& kept = chunk->stream == OutputStream::kStdout ? out : err;
    if (kept.bytes.size() > 2 * kKeptOutputSize) {
      break;
    }
    kept.bytes += chunk->bytes;
    kept.size = chunk->offset + chunk->bytes.size();
  }
  return outcome_of(out, err, std::nullopt);
}

Json hand_over(const ToolCall& call, const Command& command) {
  const GuestProcesses processes = call.sandbox.processes();
  // This joins the command, or starts it if the time went on waking the sandbox.
  const ProcessInfo process = processes.start(command, call.stop);
  if (process.exit) {
    return ended_result(call, command, processes.wait(command.id, call.stop));
  }
  try {
    processes.make_job(command.id, call.stop);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) {
      throw;
    }
    Json result = structured_result(output_so_far(call, command.id));
    add_note(result, fmt::format("The command runs on as process {}, but this sandbox is too old "
                                 "to keep a log of it.",
                                 process.pid));
    return result;
  }
  return job_result(output_so_far(call, command.id), command.id,
                    "The command is still running, as a job. " + how_to_follow(process));
}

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

Json exec_tool(const ToolCall& call) {
  const Input& input = call.input;
  const bool is_background = input.flag("background").value_or(false);
  Command command{.shell = input.required_text("command"),
                  .cwd = input.text("cwd").value_or(""),
                  .id = random_id(6),
                  .as_job = is_background ? AsJob::kAtOnce : AsJob::kIfLeftRunning};
  if (const auto timeout = input.seconds("timeoutSeconds")) {
    command.timeout_ms = timeout->count();
    if (command.timeout_ms == 0) {
      input.refuse("timeoutSeconds", "must be more than 0");
    }
  }
  const GuestProcesses processes = call.sandbox.processes();
  if (is_background) {
    return job_result(outcome_of({}, {}, std::nullopt), command.id,
                      "The job has started. " + how_to_follow(processes.start(command, call.stop)));
  }
  if (command.timeout_ms > 0) {
    return ended_result(call, command, processes.run(command, {}, call.stop));
  }
  try {
    std::stop_source late;
    const Ticker timer(call.time_left(), [&] { late.request_stop(); });
    const LinkedStop either(call.stop, late.get_token());
    return ended_result(
        call, command,
        processes.run(command, {}, either.token(), GuestProcesses::OnStop::kLeaveRunning));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCancelled) {
      throw;
    }
  }
  if (call.stop.stop_requested()) {
    call.kill_if_running(command.id);
    throw_if_cancelled(call.stop);
  }
  return hand_over(call, command);
}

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
