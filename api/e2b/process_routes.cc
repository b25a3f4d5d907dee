#include <algorithm>
#include <csignal>
#include <cstring>
#include <ranges>

#include "api/code/interpreter.h"
#include "api/e2b/call.h"
#include "api/e2b/envelopes.h"
#include "api/e2b/routes.h"
#include "api/rest/process_json.h"
#include "base/fail.h"
#include "base/text.h"
#include "hutch/processes.h"

// The Connect service process.Process. E2B knows a process by its pid or its tag, and lists the
// request that started it, which is kept as the process's note.

namespace hutch::api::e2b {
namespace {

Input required_object(const Input& input, std::string_view name) {
  const std::optional<Input> object = input.object(name, any_fields());
  if (!object) {
    input.refuse(name, "is required");
  }
  return *object;
}

TerminalSize read_size_of_terminal(const Input& pty) {
  TerminalSize terminal;
  if (const std::optional<Input> size = pty.object("size", any_fields())) {
    terminal.rows = size->integer("rows", 0, UINT16_MAX).value_or(terminal.rows);
    terminal.columns = size->integer("cols", 0, UINT16_MAX).value_or(terminal.columns);
  }
  return terminal;
}

Command read_start(Call& call, const Input& input) {
  const Input config = required_object(input, "process");
  const std::string user = call.guest_user();
  Command command{
      .argv = config.texts("args"),
      .cwd = call.guest_path(config.text("cwd")),
      .environment = {"USER=" + user, "LOGNAME=" + user},
      .user = user,
      .timeout_ms = parse_integer<uint64_t>(call.header("Connect-Timeout-Ms")).value_or(0),
      .open_stdin = input.flag("stdin").value_or(true),
      .waits_for_output = true,
      .note =
          Json(Json::Object{{"config", input.raw("process")}, {"tag", input.text("tag")}}).dump()};
  command.argv.insert(command.argv.begin(), config.required_text("cmd"));
  auto variables = read_environment(config, "envs");
  variables.merge(call.view().variables());
  for (const auto& [name, value] : variables) {
    command.environment.push_back(fmt::format("{}={}", name, value));
  }
  if (const std::optional<Input> pty = input.object("pty", any_fields())) {
    command.terminal = read_size_of_terminal(*pty);
  }
  return command;
}

// Null for a process that has just been forgotten.
Json describe_process(Call& call, const ProcessInfo& process) {
  Json described = Json::Object{{"config", Json::Object{{"cmd", process.command}}}};
  try {
    const std::string note = call.sandbox().processes().get(process.id, call.stop_token()).note;
    const Json started = Json::parse(note, kJsonLimits);
    described = started["config"].is<Json::Object>() ? started : described;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kProcessNotFound) {
      return {};
    }
    // Otherwise it was not started through the front end.
    if (error.code() != ErrorCode::kInvalidArgument) {
      throw;
    }
  }
  described.set("pid", process.pid);
  return described;
}

enum class Ended : uint8_t { kLeftOut, kIncluded };

ProcessInfo select_process(Call& call, const Input& input, Ended ended = Ended::kLeftOut) {
  const Input selector = required_object(input, "process");
  const std::optional<int64_t> pid = selector.integer("pid", 0, UINT32_MAX);
  const std::string tag = pid ? "" : selector.required_text("tag");
  const auto is_selected = [&](const ProcessInfo& process) {
    return pid ? process.pid == pid
               : describe_process(call, process)["tag"].dump() == Json(tag).dump();
  };
  const std::vector<ProcessInfo> processes = call.sandbox().processes().list(call.stop_token());
  for (const ProcessInfo& process : std::views::reverse(processes)) {
    if ((!process.exit || ended == Ended::kIncluded) && is_selected(process)) {
      return process;
    }
  }
  fail(ErrorCode::kProcessNotFound, "process with {} not found",
       pid ? fmt::format("pid {}", *pid) : "tag " + quote(tag.substr(0, 100)));
}

// In the words of Go's os.ProcessState, which the SDKs show.
Json end_event(const ExitStatus& exit) {
  const char* const signal = exit.signal == 0 ? nullptr : ::sigdescr_np(exit.signal);
  const std::string status =
      signal != nullptr ? "signal: " + to_lower(signal) : fmt::format("exit status {}", exit.code);
  Json end = Json::Object{{"exitCode", exit.signal == 0 ? exit.code : -1},
                          {"exited", exit.signal == 0},
                          {"status", status}};
  if (exit.code != 0) {
    end.set("error", exit.out_of_memory ? status + " (out of memory)" : status);
  }
  return Json::Object{{"event", Json::Object{{"end", std::move(end)}}}};
}

void send_output(Call& call, ProcessOutput output) {
  call.stream_messages(R"({"event":{"keepalive":{}}})", [&] {
    const auto send = [&](const std::string& message) { call.exchange().write(envelope(message)); };
    const ProcessInfo& process = output.process();
    send(fmt::format(R"({{"event":{{"start":{{"pid":{}}}}}}})", process.pid));
    while (const std::optional<OutputChunk> chunk = output.next()) {
      const char* const stream = chunk->stream == OutputStream::kStdout ? "stdout" : "stderr";
      send(fmt::format(R"({{"event":{{"data":{{"{}":"{}"}}}}}})",
                       process.has_terminal ? "pty" : stream, http::to_base64(chunk->bytes)));
    }
    if (output.exit().timed_out) {
      fail(ErrorCode::kTimeout, "the command ran past its timeout");
    }
    send(end_event(output.exit()).dump());
  });
}

void start_process(Call& call) {
  Command command = read_start(call, call.only_message());
  try {
    send_output(call, call.sandbox().processes().stream(std::move(command), call.stop_token(),
                                                        GuestProcesses::OnStop::kLeaveRunning));
  } catch (const Error& error) {
    // The SDKs would take a missing folder for a missing process.
    throw error.code() == ErrorCode::kFileNotFound
        ? Error(ErrorCode::kInvalidArgument, error.what())
        : error;
  }
}

void connect_to_process(Call& call) {
  const ProcessInfo process = select_process(call, call.only_message(), Ended::kIncluded);
  send_output(
      call, call.sandbox().processes().attach(process.id, process.output_size, call.stop_token()));
}

void list_processes(Call& call) {
  call.any_body();
  Json::Array listed;
  for (const ProcessInfo& process : call.sandbox().processes().list(call.stop_token())) {
    if (process.exit || process.id.starts_with(kCodeIdPrefix)) {
      continue;
    }
    if (Json described = describe_process(call, process); !described.is_null()) {
      listed.push_back(std::move(described));
    }
  }
  call.reply(Json::Object{{"processes", std::move(listed)}});
}

void update_process(Call& call) {
  const Input input = call.any_body();
  const std::string id = select_process(call, input).id;
  if (const std::optional<Input> pty = input.object("pty", any_fields())) {
    call.sandbox().processes().resize(id, read_size_of_terminal(*pty), call.stop_token());
  }
  call.reply(Json::Object());
}

void give_input(Call& call, const std::string& id, const Input& message) {
  const Input input = required_object(message, "input");
  const std::string bytes = input.base64(input.has("pty") ? "pty" : "stdin").value_or("");
  if (!call.sandbox().processes().write_stdin(id, bytes, call.stop_token())) {
    fail(ErrorCode::kConflict, "stdin is not enabled or is closed: start the command with stdin");
  }
}

void send_input(Call& call) {
  const Input input = call.any_body();
  give_input(call, select_process(call, input).id, input);
  call.reply(Json::Object());
}

void stream_input(Call& call) {
  const FairShare::Claim memory =
      call.service().limits().claim_json(call.tenant(), kMaxEnvelopeSize);
  std::string id;
  EnvelopeReader reader([&](const Input& message) {
    if (id.empty()) {
      id = select_process(call, required_object(message, "start")).id;
    } else if (const std::optional<Input> data = message.object("data", any_fields())) {
      give_input(call, id, *data);
    }
  });
  call.exchange().set_timeout(http::kForever);
  call.read_body(std::bind_front(&EnvelopeReader::add, &reader));
  reader.finish();
  call.begin("application/connect+json").finish(envelope("{}") + last_envelope());
}

void close_stdin(Call& call) {
  call.sandbox().processes().close_stdin(select_process(call, call.any_body()).id,
                                         call.stop_token());
  call.reply(Json::Object());
}

void send_signal(Call& call) {
  const Input input = call.any_body();
  const bool kills =
      input.raw("signal").is<std::string>()
          ? input.choice("signal", {"SIGNAL_SIGTERM", "SIGNAL_SIGKILL"}) == "SIGNAL_SIGKILL"
          : read_signal(input, "signal") == SIGKILL;
  call.sandbox().processes().signal(select_process(call, input).id, kills ? SIGKILL : SIGTERM,
                                    call.stop_token());
  call.reply(Json::Object());
}

}  // namespace

Routes process_routes() {
  return {
      {"POST", "/process.Process/Start", start_process},
      {"POST", "/process.Process/Connect", connect_to_process},
      {"POST", "/process.Process/List", list_processes},
      {"POST", "/process.Process/Update", update_process},
      {"POST", "/process.Process/SendInput", send_input},
      {"POST", "/process.Process/StreamInput", stream_input},
      {"POST", "/process.Process/CloseStdin", close_stdin},
      {"POST", "/process.Process/SendSignal", send_signal},
  };
}

}  // namespace hutch::api::e2b
