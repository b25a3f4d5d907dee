#include "vmm/process/control_server.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/io.h"
#include "vmm/process/capture.h"
#include "vmm/process/requests.h"

namespace hutch::vmm {
namespace {

// protocol.h says why this is a lock on the log.
void announce_stall(bool is_stalled) {
  const flock lock{.l_type = static_cast<short>(is_stalled ? F_WRLCK : F_UNLCK)};
  ::fcntl(STDERR_FILENO, F_OFD_SETLK, &lock);
}

}  // namespace

ControlServer::ControlServer(const HostFiles& host, Fd listener, Fd lifeline,
                             std::function<void()> apply_seccomp)
    : host_(host),
      listener_(std::move(listener)),
      lifeline_(std::move(lifeline)),
      apply_seccomp_(std::move(apply_seccomp)) {
  listener_watch_ = loop_.watch(listener_.get(), EPOLLIN, [this](uint32_t) { accept(); });
  if (lifeline_) {
    lifeline_watch_ =
        loop_.watch(lifeline_.get(), EPOLLIN, [this](uint32_t) { end("its supervisor ended"); });
  }
}

std::string ControlServer::run() {
  while (!end_reason_) {
    loop_.run_once(std::chrono::milliseconds(-1));
  }
  return fmt::format("{}\n{}", *end_reason_, console_.text());
}

void ControlServer::end(std::string reason) {
  if (!end_reason_) {
    end_reason_ = std::move(reason);
  }
}

void ControlServer::accept() {
  connection_watch_ = {};
  connection_.reset(
      check(::accept4(listener_.get(), nullptr, nullptr, 0), "accept the supervisor"));
  connection_watch_ = loop_.watch(connection_.get(), EPOLLIN, [this](uint32_t) { receive(); });
}

void ControlServer::receive() {
  if (!answer_request(connection_.get(), std::bind_front(&ControlServer::perform, this))) {
    hang_up();
  }
}

void ControlServer::hang_up() {
  connection_watch_ = {};
  connection_.reset();
  if (!machine_) {
    end("its supervisor went away before it started a machine");
  }
}

std::string ControlServer::perform(Request request, Decoder& argument) {
  switch (request) {
    case Request::kStatus:
      return encode(Status{.generation = generation_, .frozen = machine().frozen()});
    case Request::kStart:
      start(argument);
      return encode(Started{.tsc_drifts = machine().tsc_drifts()});
    case Request::kFreeze:
      machine().freeze();
      return {};
    case Request::kThaw:
      machine().thaw();
      return {};
    case Request::kSaveState:
      write_all(argument.get<Fd>().get(), to_bytes(machine().save_state()));
      return {};
    case Request::kSaveMemory:
      write_changes(machine().memory_changes(), argument.get<Fd>());
      return {};
    case Request::kCapture: {
      const Fd socket = argument.get<Fd>();
      capture(machine(), socket, argument.get<Fd>());
      return {};
    }
    case Request::kRebase: {
      const auto generation = argument.get<uint64_t>();
      machine().rebase(argument.get<RebaseSpec>());
      generation_ = generation;
      return {};
    }
    case Request::kPlugDisk:
      machine().plug_disk(argument.get<FileDiskSpec>());
      return {};
    case Request::kAttachTap:
      machine().attach_tap(argument.get<Fd>());
      return {};
    case Request::kConsole:
      return console_.text();
    case Request::kRecordWorkingSet:
      write_all(argument.get<Fd>().get(), to_bytes(machine().record_working_set()));
      return {};
    case Request::kType:
      return encode(uint64_t{machine().type(to_bytes(argument.get<std::string>()))});
  }
  fail_unknown(request);
}

void ControlServer::start(Decoder& argument) {
  if (machine_) {
    fail(ErrorCode::kConflict, "the monitor has a machine already");
  }
  generation_ = argument.get<uint64_t>();
  auto spec = argument.get<MachineSpec>();
  // A supervisor that has run since before an upgrade leaves these out.
  Unsynced unsynced = argument.remaining() > 0 ? argument.get<Unsynced>() : Unsynced();
  spec.working_set_use = argument.remaining() > 0 ? argument.get<WorkingSetUse>() : WorkingSetUse();
  console_copy_ = std::move(spec.console);
  Machine& started = machine_.emplace(host_, std::move(spec),
                                      std::bind_front(&ControlServer::show, this), announce_stall);
  started.sync_at_next_flush(unsynced);
  unsynced.clear();
  halt_watch_ = loop_.watch(started.halted().fd(), EPOLLIN,
                            [this](uint32_t) { end(machine().halt_reason()); });
  apply_seccomp_();
  started.thaw();
}

void ControlServer::show(Bytes output) {
  console_.append(output);
  if (console_copy_) {
    send_all(console_copy_.get(), output);
  }
}

Machine& ControlServer::machine() {
  if (!machine_) {
    fail(ErrorCode::kConflict, "the monitor has no machine yet");
  }
  return *machine_;
}

}  // namespace hutch::vmm
