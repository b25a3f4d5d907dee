#include "api/code/interpreter.h"

#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "service/fleet/managed_sandbox.h"

namespace hutch::api {
namespace {

constexpr int kNoSuchProgram = 127;

}  // namespace

void record_code(const ManagedSandbox& managed, const Json& request) {
  std::vector<HiddenValue> variables;
  for (const auto& [name, value] : request["env"].members()) {
    variables.push_back({name, value.text()});
  }
  managed.record_event(EventType::kRan, {{"code", request["code"].text()}}, std::move(variables));
}

std::string InterpreterCall::new_id() {
  return std::string(kCodeIdPrefix) + random_id(6);
}

InterpreterCall::InterpreterCall(const GuestProcesses& processes, const std::string& id,
                                 const Json& request, const std::stop_token& stop,
                                 GuestProcesses::OnStop on_stop)
    : output_(processes.stream(
          {.argv = {"/usr/lib/hutch/interpreter"}, .open_stdin = true, .id = id}, stop, on_stop)) {
  output_.wake_if_paused();
  processes.write_stdin(id, request.dump() + "\n", stop);
}

Json InterpreterCall::next() {
  while (events_.empty()) {
    const std::optional<OutputChunk> chunk = output_.next();
    if (!chunk) {
      fail_without_end();
    }
    if (chunk->stream == OutputStream::kStdout) {
      lines_.add(chunk->bytes,
                 [&](std::string_view line) { events_.push_back(read_code_event(line)); });
    } else if (complaint_.empty()) {
      complaint_ = chunk->bytes.substr(0, 500);
    }
  }
  Json event = std::move(events_.front());
  events_.pop_front();
  // The guest keeps a command whose exit nobody has seen, in place of some other.
  while (event["type"].text() == "end" && output_.next()) {
  }
  return event;
}

void InterpreterCall::fail_without_end() const {
  if (output_.exit().code == kNoSuchProgram) {
    fail(ErrorCode::kUnsupported,
         "this sandbox has no interpreter: only one of the image `interpreter` has. Run the code "
         "as a command instead, such as with python3");
  }
  fail(ErrorCode::kConflict, "the interpreter did not answer: {}",
       complaint_.empty() ? "it was killed" : escape(trim(complaint_)));
}

}  // namespace hutch::api
