#include "api/call.h"
#include "api/rest/event_stream.h"
#include "api/rest/process_json.h"
#include "api/routes.h"
#include "base/fail.h"
#include "base/random.h"

namespace hutch::api {

namespace {

// Base64 needs no escaping, so the line is formatted directly, which is faster than Json::dump().
std::string chunk_line(const OutputChunk& chunk) {
  return fmt::format("{{\"type\":\"{}\",\"offset\":{},\"data\":\"{}\"}}\n",
                     chunk.stream == OutputStream::kStdout ? "stdout" : "stderr", chunk.offset,
                     http::to_base64(chunk.bytes));
}

// Answers with a process's events, one to a line, and returns whether it saw the process end.
bool send_events(Call& call, ProcessOutput output) {
  http::Exchange& exchange = call.exchange();
  if (exchange.request().headers.lists("Hutch-Wake", "true")) {
    output.wake_if_paused();
  }
  exchange.set_timeout(http::kForever);
  call.begin("application/x-ndjson");
  std::string last_line;
  bool ended = false;
  try {
    exchange.write(event_line("start", "process", process_json(output.process())));
    exchange.keep_alive(kPingLine);
    while (const std::optional<OutputChunk> chunk = output.next()) {
      exchange.write(chunk_line(*chunk));
    }
    last_line = event_line("exit", "exit", exit_json(output.exit()));
    ended = true;
  } catch (const Error& failure) {
    const Error error = call.service().to_client_error(failure);
    last_line = error_line(error);
  }
  try {
    exchange.finish(last_line);
  } catch (const Error&) {
    return ended;  // The client has gone.
  }
  return ended;
}

// A caller that gives its process an id can rejoin it, so by default that process outlives the
// connection.
bool kills_on_disconnect(const Input& input) {
  return input.flag("killOnDisconnect").value_or(!input.has("id"));
}

void exec(Call& call) {
  const Input input =
      call.body(command_fields({"stdin", "stdinBase64", "encoding", "killOnDisconnect"}));
  Command command = read_command(input);
  const Encoding encoding = read_encoding(input);
  if (input.has("stdin") && input.has("stdinBase64")) {
    input.refuse("stdin", "and 'stdinBase64' cannot both be given");
  }
  const std::string bytes = input.has("stdin") ? input.content("stdin").value_or("")
                                               : input.base64("stdinBase64").value_or("");
  using enum GuestProcesses::OnStop;
  const auto on_stop = kills_on_disconnect(input) ? kKill : kLeaveRunning;
  call.keep_alive();
  const CommandResult result =
      call.sandbox().processes().run(std::move(command), bytes, call.stop_token(), on_stop);
  call.reply(result_json(result, encoding));
}

void exec_streaming(Call& call) {
  const Input input = call.body(command_fields({"openStdin", "killOnDisconnect"}));
  Command command = read_command(input);
  const bool kills = kills_on_disconnect(input);
  // The id is chosen here, so that the process can be killed even if the client disconnects before
  // the guest has reported the start.
  if (command.id.empty()) {
    command.id = random_id();
  }
  Sandbox& sandbox = call.sandbox();
  try {
    if (send_events(call, sandbox.processes().stream(command, call.stop_token(),
                                                     GuestProcesses::OnStop::kLeaveRunning))) {
      return;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCancelled || !kills) {
      throw;
    }
  }
  // A paused sandbox is not woken just to kill the command.
  if (kills && sandbox.status().state == SandboxState::kRunning) {
    sandbox.processes().kill(command.id, call.service().cleanup_stop_token());
  }
  if (!call.exchange().answer_started()) {
    fail(ErrorCode::kCancelled, "the command was cancelled");
  }
}

void start_process(Call& call) {
  Command command = read_command(call.body(command_fields({"openStdin"})));
  call.reply(process_json(call.sandbox().processes().start(std::move(command), call.stop_token())),
             201);
}

void list_processes(Call& call) {
  Json::Array processes;
  for (const ProcessInfo& process : call.sandbox().processes().list(call.stop_token())) {
    processes.push_back(process_json(process));
  }
  call.reply(Json::Object{{"processes", std::move(processes)}});
}

void get_process(Call& call) {
  call.reply(
      process_json(call.sandbox().processes().get(call.parameter("process"), call.stop_token())));
}

void kill_process(Call& call) {
  call.sandbox().processes().kill(call.parameter("process"), call.stop_token());
  call.reply_empty();
}

void follow_process(Call& call) {
  const Input query = call.query({"stdoutOffset", "stderrOffset"});
  OutputOffsets from;
  from.out = query.integer("stdoutOffset", 0, INT64_MAX).value_or(0);
  from.err = query.integer("stderrOffset", 0, INT64_MAX).value_or(0);
  Sandbox& sandbox = call.sandbox();
  send_events(call, sandbox.processes().attach(call.parameter("process"), from, call.stop_token()));
}

void wait_for_process(Call& call) {
  const Encoding encoding = read_encoding(call.query({"encoding"}));
  call.keep_alive();
  call.reply(result_json(
      call.sandbox().processes().wait(call.parameter("process"), call.stop_token()), encoding));
}

void write_stdin(Call& call) {
  const bool closes = call.query({"close"}).flag("close").value_or(false);
  const std::string& id = call.parameter("process");
  Sandbox& sandbox = call.sandbox();
  call.exchange().set_timeout(http::kForever);
  const bool accepted = call.stream_body([&](std::string_view piece) {
    return sandbox.processes().write_stdin(id, piece, call.stop_token());
  });
  if (accepted && closes) {
    sandbox.processes().close_stdin(id, call.stop_token());
  }
  call.reply(Json::Object{{"accepted", accepted}});
}

void signal_process(Call& call) {
  const int number = read_signal(call.body({"signal"}), "signal");
  call.sandbox().processes().signal(call.parameter("process"), number, call.stop_token());
  call.reply_empty();
}

void resize_terminal(Call& call) {
  const TerminalSize size = read_terminal_size(call.body({"rows", "columns"}));
  call.sandbox().processes().resize(call.parameter("process"), size, call.stop_token());
  call.reply_empty();
}

}  // namespace

Routes process_routes() {
  return {
      {"POST", "/v1/sandboxes/{id}/exec", exec},
      {"POST", "/v1/sandboxes/{id}/exec/stream", exec_streaming},
      {"POST", "/v1/sandboxes/{id}/processes", start_process},
      {"GET", "/v1/sandboxes/{id}/processes", list_processes},
      {"GET", "/v1/sandboxes/{id}/processes/{process}", get_process},
      {"DELETE", "/v1/sandboxes/{id}/processes/{process}", kill_process},
      {"GET", "/v1/sandboxes/{id}/processes/{process}/output", follow_process},
      {"GET", "/v1/sandboxes/{id}/processes/{process}/result", wait_for_process},
      {"POST", "/v1/sandboxes/{id}/processes/{process}/stdin", write_stdin},
      {"POST", "/v1/sandboxes/{id}/processes/{process}/signal", signal_process},
      {"POST", "/v1/sandboxes/{id}/processes/{process}/resize", resize_terminal},
  };
}

}  // namespace hutch::api
