#include "api/format.h"
#include "api/tools/tools.h"
#include "base/fail.h"
#include "base/random.h"
#include "hutch/sandbox.h"

namespace hutch::api {

namespace {

constexpr size_t kMaxOutput = 32 * kKiB;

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

// All the call's time may have gone on waking the sandbox.
ProcessInfo find_or_start(const GuestProcesses& processes, const Command& command,
                          const std::stop_token& stop) try {
  return processes.get(command.id, stop);
} catch (const Error& error) {
  if (error.code() != ErrorCode::kProcessNotFound) {
    throw;
  }
  return processes.start(command, stop);
}

Json hand_over(const ToolCall& call, const Command& command) {
  const GuestProcesses processes = call.sandbox.processes();
  const ProcessInfo process = find_or_start(processes, command, call.stop);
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
  CommandResult ran;
  const bool has_ended =
      call.finish_in_time(command.id, [&](const std::stop_token& stop, const auto& start_clock) {
        start_clock();
        ran = processes.run(command, {}, stop, GuestProcesses::OnStop::kLeaveRunning);
      });
  return has_ended ? ended_result(call, command, ran) : hand_over(call, command);
}

}  // namespace hutch::api
