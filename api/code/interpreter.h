#pragma once

#include <deque>
#include <stop_token>
#include <string>

#include "api/code/events.h"
#include "api/lines.h"
#include "hutch/processes.h"

namespace hutch {
class ManagedSandbox;
}  // namespace hutch

namespace hutch::api {

// The ids of the commands that reach the interpreter start with this.
inline constexpr std::string_view kCodeIdPrefix = "code-";

// One request to a sandbox's interpreter, through a command that joins its standard streams to
// that. Killing the command interrupts the code.
class InterpreterCall {
 public:
  static std::string new_id();

  InterpreterCall(const GuestProcesses& processes, const std::string& id, const Json& request,
                  const std::stop_token& stop,
                  GuestProcesses::OnStop on_stop = GuestProcesses::OnStop::kKill);

  // The last event has the type "end".
  Json next();

 private:
  [[noreturn]] void fail_without_end() const;

  ProcessOutput output_;
  LineSplitter lines_{kMaxCodeEventSize};
  std::deque<Json> events_;
  std::string complaint_;
};

// For a request whose answer is its last event alone.
inline Json ask_interpreter(const GuestProcesses& processes, const Json& request,
                            const std::stop_token& stop) {
  return InterpreterCall(processes, InterpreterCall::new_id(), request, stop).next();
}

// Adds the code of a request from read_code_request() to the record of events.
void record_code(const ManagedSandbox& managed, const Json& request);

}  // namespace hutch::api
