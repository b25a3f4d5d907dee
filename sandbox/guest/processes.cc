#include "hutch/processes.h"

#include <algorithm>
#include <csignal>

#include "base/cancel.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/size.h"
#include "base/text.h"
#include "hutch/files.h"
#include "sandbox/guest/call.h"

namespace hutch {
namespace {

using agent::Follow;
using Connections = std::shared_ptr<AgentConnections>;

bool is_process_id(std::string_view id) {
  const auto is_allowed = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '.' || letter == '_' || letter == '-';
  };
  return !id.empty() && id.size() <= 64 && std::ranges::all_of(id, is_allowed);
}

// FNV-1a and not std::hash, because a paused guest keeps this hash across an upgrade of Hutch.
uint64_t hash_of_input(std::string_view bytes) {
  if (bytes.empty()) {
    return 0;
  }
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  }
  return hash;
}

// Linux passes a program no argument of 128 KiB or more: see MAX_ARG_STRLEN in execve(2). So a long
// line goes in a file, whose name is the same in a retry and differs for another line.
void move_line_to_file(Command& command, const Connections& connections,
                       const std::stop_token& stop) {
  if (command.shell.size() < 128 * kKiB || command.shell.find('\0') != std::string::npos) {
    return;
  }
  const std::string path =
      fmt::format("/dev/shm/command-{}-{:x}", command.id, hash_of_input(command.shell));
  GuestFiles(connections)
      .as_user(command.user)
      .write(path, fmt::format("command -p rm {} 2>/dev/null; {}", path, command.shell), 0600,
             stop);
  command.shell = ". " + path;
}

// Checks a command, and gives it an id.
Command checked(Command command, const Connections& connections, const std::stop_token& stop) {
  throw_if_cancelled(stop);
  if (command.limits.memory > 0 && command.limits.memory < kMinMemoryLimit) {
    fail(ErrorCode::kInvalidArgument, "a command's limit on memory is at least {}, not {}",
         format_size(kMinMemoryLimit), format_size(command.limits.memory));
  }
  if (command.limits != CommandLimits()) {
    require_agent(3, connections, "limits for commands", stop);
  }
  if (command.as_job == AsJob::kAtOnce) {
    require_agent(5, connections, "jobs", stop);
  }
  if (command.waits_for_output || !command.note.empty()) {
    require_agent(5, connections, "notes for commands, and cannot wait for their output", stop);
  }
  if (command.id.empty()) {
    command.id = random_id(6);
  } else if (!is_process_id(command.id)) {
    fail(ErrorCode::kInvalidArgument,
         "{} cannot be a process's id; use up to 64 letters, digits, '.', '_' and '-'",
         quote(command.id.substr(0, 80)));
  }
  move_line_to_file(command, connections, stop);
  return command;
}

ProcessInfo checked(ProcessInfo process) {
  if (!is_process_id(process.id) || process.job > JobState::kEnded) {
    fail_garbage("a process's description is not valid");
  }
  return process;
}

// An agent of version 1 joins any process that has the id, even one with a different command. So
// compare what that agent reports of the process.
void require_same(const Command& command, const ProcessInfo& joined) {
  if (joined.command != agent::summary_of(command) ||
      joined.has_terminal != command.terminal.has_value()) {
    agent::fail_id_is_taken(joined);
  }
}

// A call that waits for a result wakes a paused sandbox. A call that only follows output does not.
std::unique_ptr<AgentCall> begin_following(const Connections& connections, const auto& request,
                                           uint64_t timeout_ms, std::stop_token stop) {
  const auto no_limit = static_cast<uint64_t>(AgentCall::kNoLimit.count());
  const AgentCall::Duration timeout(timeout_ms > 0 ? std::min(timeout_ms, no_limit) : no_limit);
  auto call = std::make_unique<AgentCall>(connections, std::move(stop));
  call->set_limit(timeout + connections->timeouts().reply);
  if (request.follow == Follow::kLive) {
    call->set_if_paused(GuestLink::IfPaused::kWait);
  }
  call->send(request);
  if constexpr (requires { request.command; }) {
    connections->note_command(request.command);
  }
  return call;
}

bool give_input(const Connections& connections, const agent::Input& input, std::stop_token stop) {
  AgentCall call(connections, std::move(stop));
  call.set_limit(AgentCall::kNoLimit);
  return call.ask<agent::InputTaken>(input).was_open;
}

bool give_all_input(const Connections& connections, agent::Input input, std::string_view bytes,
                    const std::stop_token& stop) {
  bool is_open = true;
  do {
    input.bytes = bytes.substr(0, agent::kPieceSize);
    is_open = give_input(connections, input, stop);
    bytes.remove_prefix(input.bytes.size());
    if (input.offset) {
      *input.offset += input.bytes.size();
    }
  } while (is_open && !bytes.empty());
  return is_open;
}

// Kills the process of a call that was cancelled. The agent acts as the request arrives, so its
// answer is not waited for long.
void kill_abandoned(const Connections& connections, const std::string& id) try {
  AgentCall call(connections, {});
  call.set_limit(connections->timeouts().hang_up);
  call.ask<agent::Done>(agent::Signal{id, SIGKILL});
} catch (const std::exception&) {
  return;  // The process never started, or its sandbox has ended.
}

void keep(KeptOutput& kept, const OutputChunk& chunk) {
  const bool skips = chunk.offset != kept.size;
  if (kept.bytes.size() + chunk.bytes.size() > kKeptOutputSize ||
      (skips && kept.bytes.size() != KeptOutput::kCutAt)) {
    fail_garbage("its output is not what is kept of a stream");
  }
  kept.bytes += chunk.bytes;
  kept.size = chunk.offset + chunk.bytes.size();
}

}  // namespace

ProcessOutput::ProcessOutput(std::unique_ptr<AgentCall> call, OutputOffsets from)
    : call_(std::move(call)) {
  auto started = reply_as<agent::Started>(call_->receive());
  process_ = checked(std::move(started.process));
  was_there_ = started.was_there;
  offsets_ = {.out = std::min(from.out, process_.output_size.out),
              .err = std::min(from.err, process_.output_size.err)};
}

ProcessOutput::ProcessOutput(ProcessOutput&&) noexcept = default;

ProcessOutput& ProcessOutput::operator=(ProcessOutput&& other) noexcept {
  if (this != &other) {
    std::destroy_at(this);
    std::construct_at(this, std::move(other));
  }
  return *this;
}

ProcessOutput::~ProcessOutput() {
  act_on_stop();
}

std::optional<OutputChunk> ProcessOutput::next() {
  try {
    return exit_ ? std::nullopt : receive();
  } catch (const Error&) {
    act_on_stop();
    throw;
  }
}

void ProcessOutput::wake_if_paused() {
  call_->set_if_paused(GuestLink::IfPaused::kWake);
}

void ProcessOutput::act_on_stop() {
  if (call_ && on_stop_ && !exit_ && call_->is_cancelled()) {
    std::exchange(on_stop_, {})();
  }
}

std::optional<OutputChunk> ProcessOutput::receive() {
  const agent::Frame frame = call_->receive();
  if (frame.is<agent::Exited>()) {
    const ExitStatus status = reply_as<agent::Exited>(frame).status;
    if (status.code < 0 || status.code > 255 || status.signal < 0 || status.signal >= NSIG ||
        (status.usage && status.usage->peak_memory > INT64_MAX)) {
      fail_garbage("an exit status is out of range");
    }
    exit_ = status;
    call_->finish();
    return std::nullopt;
  }
  auto [stream, offset, bytes] = reply_as<agent::Output>(frame);
  if (stream > OutputStream::kStderr || bytes.empty() || offset < offsets_.of(stream) ||
      offset > INT64_MAX) {
    fail_garbage("a piece of output is out of place");
  }
  offsets_.of(stream) = offset + bytes.size();
  return OutputChunk{.stream = stream, .offset = offset, .bytes = std::move(bytes)};
}

GuestProcesses::GuestProcesses(Connections connections) : connections_(std::move(connections)) {}

CommandResult GuestProcesses::run(Command command, std::string_view input, std::stop_token stop,
                                  OnStop on_stop) const {
  const std::string_view rest = input.substr(std::min(input.size(), agent::kPieceSize));
  command.open_stdin = !rest.empty();
  const agent::Start request{.command = checked(std::move(command), connections_, stop),
                             .follow = Follow::kAtExit,
                             .kill_on_hang_up = on_stop == OnStop::kKill,
                             .input = std::string(input.substr(0, agent::kPieceSize)),
                             .later_input_hash = hash_of_input(rest)};
  const std::string& id = request.command.id;
  ProcessOutput output(begin_following(connections_, request, request.command.timeout_ms, stop),
                       {});
  if (!rest.empty() && !output.was_there_) {
    try {
      write_stdin(id, rest, stop);
      close_stdin(id, stop);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled && on_stop == OnStop::kLeaveRunning) {
        kill(id);
      }
      // kProcessNotFound means that the process ended before it had read all its input, and the
      // agent has forgotten it. Its result is still on its way.
      if (error.code() != ErrorCode::kProcessNotFound) {
        throw;
      }
    }
  }
  const std::optional<ProcessInfo> joined =
      output.was_there_ ? std::optional(output.process()) : std::nullopt;
  // Collect before require_same() can throw: hanging up early could kill the process that we
  // joined.
  CommandResult result = collect(std::move(output));
  if (joined) {
    require_same(request.command, *joined);
  }
  return result;
}

CommandResult GuestProcesses::collect(ProcessOutput output) {
  CommandResult result{.id = output.process().id, .job = output.process().job};
  while (const std::optional<OutputChunk> chunk = output.next()) {
    keep(chunk->stream == OutputStream::kStdout ? result.out : result.err, *chunk);
  }
  result.exit = output.exit();
  return result;
}

ProcessInfo GuestProcesses::start(Command command, std::stop_token stop) const {
  const agent::Start request{.command = checked(std::move(command), connections_, stop)};
  AgentCall call(connections_, std::move(stop));
  call.send(request);
  connections_->note_command(request.command);
  auto started = reply_as<agent::Started>(call.receive());
  call.finish();
  if (started.was_there) {
    require_same(request.command, started.process);
  }
  return checked(std::move(started.process));
}

ProcessOutput GuestProcesses::stream(Command command, std::stop_token stop, OnStop on_stop) const {
  const agent::Start request{.command = checked(std::move(command), connections_, stop),
                             .follow = Follow::kLive};
  std::function<void()> kill;
  if (on_stop == OnStop::kKill) {
    kill = std::bind_front(kill_abandoned, connections_, request.command.id);
  }
  try {
    ProcessOutput output(begin_following(connections_, request, request.command.timeout_ms, stop),
                         {});
    if (output.was_there_) {
      require_same(request.command, output.process());
    }
    output.on_stop_ = kill;
    return output;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled && kill) {
      kill();
    }
    throw;
  }
}

ProcessOutput GuestProcesses::attach(const std::string& id, OutputOffsets from,
                                     std::stop_token stop) const {
  const agent::Attach request{.id = id, .follow = Follow::kLive, .from = from};
  return {begin_following(connections_, request, 0, std::move(stop)), from};
}

ProcessOutput GuestProcesses::take_over(const std::string& id, OutputOffsets from,
                                        std::stop_token stop) const {
  const agent::Attach request{.id = id, .follow = Follow::kLive, .from = from, .takes_over = true};
  return {begin_following(connections_, request, 0, std::move(stop)), from};
}

CommandResult GuestProcesses::wait(const std::string& id, std::stop_token stop) const {
  const agent::Attach request{.id = id, .follow = Follow::kAtExit};
  return collect({begin_following(connections_, request, 0, std::move(stop)), {}});
}

bool GuestProcesses::write_stdin(const std::string& id, std::string_view bytes,
                                 std::stop_token stop) const {
  return give_all_input(connections_, {.id = id}, bytes, stop);
}

bool GuestProcesses::write_stdin_at(const std::string& id, uint64_t offset, std::string_view bytes,
                                    std::stop_token stop) const {
  require_agent(3, connections_, "offsets in a command's input", stop);
  return give_all_input(connections_, {.id = id, .offset = offset}, bytes, stop);
}

void GuestProcesses::close_stdin(const std::string& id, std::stop_token stop) const {
  give_input(connections_, {.id = id, .close = true}, std::move(stop));
}

void GuestProcesses::signal(const std::string& id, int signal_number, std::stop_token stop) const {
  AgentCall(connections_, std::move(stop)).ask<agent::Done>(agent::Signal{id, signal_number});
}

void GuestProcesses::kill(const std::string& id, std::stop_token stop) const {
  signal(id, SIGKILL, std::move(stop));
}

void GuestProcesses::resize(const std::string& id, TerminalSize size, std::stop_token stop) const {
  AgentCall(connections_, std::move(stop)).ask<agent::Done>(agent::Resize{id, size});
}

void GuestProcesses::make_job(const std::string& id, std::stop_token stop) const {
  require_agent(5, connections_, "jobs", stop);
  AgentCall(connections_, std::move(stop)).ask<agent::Done>(agent::MakeJob{id});
}

ProcessInfo GuestProcesses::get(const std::string& id, std::stop_token stop) const {
  const agent::Attach request{.id = id, .follow = Follow::kNo};
  return checked(AgentCall(connections_, std::move(stop)).ask<agent::Started>(request).process);
}

std::vector<ProcessInfo> GuestProcesses::list(std::stop_token stop) const {
  AgentCall call(connections_, std::move(stop));
  std::vector<ProcessInfo> processes =
      call.ask<agent::ProcessList>(agent::ListProcesses{}).processes;
  for (ProcessInfo& process : processes) {
    process = checked(std::move(process));
  }
  return processes;
}

}  // namespace hutch
