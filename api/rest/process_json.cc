#include "api/rest/process_json.h"

#include <csignal>
#include <cstring>

#include "api/format.h"
#include "base/format.h"
#include "base/text.h"
#include "base/timestamp.h"

namespace hutch::api {

FieldNames command_fields(const FieldNames& more) {
  FieldNames names{"command", "argv", "cwd", "env", "user",          "timeoutSeconds",
                   "limits",  "pty",  "id",  "job", "waitForOutput", "note"};
  names.insert(names.end(), more.begin(), more.end());
  return names;
}

std::map<std::string, std::string> read_environment(const Input& input, std::string_view name) {
  std::map<std::string, std::string> variables = input.text_map(name);
  for (const auto& [key, value] : variables) {
    if (key.empty() || key.find('=') != std::string::npos) {
      input.refuse(name, fmt::format("has {}, which cannot name a variable", quote(key)));
    }
  }
  return variables;
}

TerminalSize read_terminal_size(const Input& input) {
  TerminalSize size;
  size.rows = input.integer("rows", 1, UINT16_MAX).value_or(size.rows);
  size.columns = input.integer("columns", 1, UINT16_MAX).value_or(size.columns);
  return size;
}

Command read_command(const Input& input) {
  Command command;
  if (input.has("command") == input.has("argv")) {
    input.refuse("command", "(a shell line) or 'argv' (a list) is required, but not both");
  }
  if (input.has("command")) {
    command.shell = input.required_text("command");
  } else {
    command.argv = input.texts("argv");
    if (command.argv.empty()) {
      input.refuse("argv", "must name a program");
    }
  }
  command.cwd = input.text("cwd").value_or("");
  for (const auto& [key, value] : read_environment(input, "env")) {
    command.environment.push_back(fmt::format("{}={}", key, value));
  }
  command.user = input.text("user").value_or("");
  if (const auto timeout = input.seconds("timeoutSeconds")) {
    command.timeout_ms = timeout->count();
  }
  if (const auto limits = input.object("limits", {"memory", "cpuSeconds", "processes"})) {
    command.limits.memory = limits->size("memory").value_or(0);
    command.limits.cpu_time_ms =
        limits->seconds("cpuSeconds").value_or(std::chrono::seconds(0)).count();
    command.limits.processes = limits->integer("processes", 0, UINT32_MAX).value_or(0);
  }
  command.open_stdin = input.flag("openStdin").value_or(false);
  if (const auto terminal = input.object("pty", {"rows", "columns"})) {
    command.terminal = read_terminal_size(*terminal);
  }
  command.id = input.text("id").value_or("");
  command.as_job = input.flag("job").value_or(false) ? AsJob::kAtOnce : AsJob::kNo;
  command.waits_for_output = input.flag("waitForOutput").value_or(false);
  command.note = input.text("note").value_or("");
  return command;
}

int read_signal(const Input& input, std::string_view name) {
  if (!input.has(name)) {
    return SIGTERM;
  }
  if (!input.raw(name).is<std::string>()) {
    return static_cast<int>(input.integer(name, 1, NSIG - 1).value_or(SIGTERM));
  }
  const std::string wanted = to_lower(input.required_text(name));
  for (int number = 1; number < NSIG; ++number) {
    const char* const known = sigabbrev_np(number);
    if (known != nullptr && (wanted == to_lower(known) || wanted == "sig" + to_lower(known))) {
      return number;
    }
  }
  input.refuse(name, "must be a signal's number or its name, such as SIGTERM");
}

Encoding read_encoding(const Input& input) {
  return input.choice("encoding", {"utf8", "utf-8", "base64"}) == "base64" ? Encoding::kBase64
                                                                           : Encoding::kUtf8;
}

Json exit_json(const ExitStatus& exit) {
  const auto in_ms = [](uint64_t nanoseconds) {
    return Json(static_cast<double>(nanoseconds) / 1e6);
  };
  return Json::Object{{"exitCode", exit.code},
                      {"signal", exit.signal == 0 ? Json() : Json(exit.signal)},
                      {"timedOut", exit.timed_out},
                      {"outOfMemory", exit.out_of_memory},
                      {"outOfCpuTime", exit.out_of_cpu_time},
                      {"outOfProcesses", exit.out_of_processes},
                      {"durationMs", in_ms(exit.duration_ns)},
                      {"cpuTimeMs", exit.usage ? in_ms(exit.usage->cpu_time_ns) : Json()},
                      {"peakMemory", exit.usage ? Json(exit.usage->peak_memory) : Json()}};
}

Json process_json(const ProcessInfo& process) {
  return Json::Object{
      {"id", process.id},
      {"pid", process.pid},
      {"command", process.command},
      {"user", process.user},
      {"pty", process.has_terminal},
      {"startedAt", format_time(process.started_at_ms)},
      {"stdoutBytes", process.output_size.out},
      {"stderrBytes", process.output_size.err},
      {"log", process.job == JobState::kNone ? Json() : Json(job_log_path(process.id))},
      {"note", text_or_null(process.note)},
      {"exit", process.exit ? exit_json(*process.exit) : Json()}};
}

Json result_json(const CommandResult& result, Encoding encoding) {
  Json json = exit_json(result.exit);
  json.set("id", result.id);
  const auto add = [&](const std::string& name, const KeptOutput& output) {
    json.set(name,
             encoding == Encoding::kBase64 ? http::to_base64(output.bytes) : output_text(output));
    json.set(name + "Bytes", output.size);
    json.set(name + "Truncated", output.is_cut());
  };
  add("stdout", result.out);
  add("stderr", result.err);
  return json;
}

}  // namespace hutch::api
