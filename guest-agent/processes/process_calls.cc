#include "guest-agent/processes/process_calls.h"

#include <algorithm>
#include <csignal>

#include "base/fail.h"

namespace hutch::agent {
namespace {

// Sends a process's output and its exit.
class Follower : public CallHandler {
 public:
  struct Options {
    Follow follow = Follow::kLive;
    OutputOffsets from;
    bool was_there = true;
    bool announce_at_once = true;
    bool kill_on_hang_up = false;
    bool takes_over = false;
  };

  Follower(std::shared_ptr<Process> process, Call& call, Options options)
      : process_(std::move(process), call), options_(options) {
    for (const OutputStream stream : kStreams) {
      cursor_.of(stream) = std::min(options.from.of(stream), process_->output(stream).size());
    }
    if (options.announce_at_once) {
      announce();
    }
    if (options.takes_over) {
      process_.take_over();
    }
    hold_output();
  }

  State advance() override {
    if (options_.follow == Follow::kAtExit && !process_->exit()) {
      return State::kOpen;
    }
    announce();
    Call& call = process_.call();
    while (call.has_room()) {
      const bool sent_out = send_piece(OutputStream::kStdout);
      const bool sent_err = send_piece(OutputStream::kStderr);
      if (sent_out || sent_err) {
        hold_output();
      } else if (const std::optional<ExitStatus>& exit = process_->exit()) {
        call.send(Exited{*exit});
        process_->mark_collected();
        return State::kFinished;
      } else {
        break;
      }
    }
    return State::kOpen;
  }

  void on_hang_up() override {
    if (options_.kill_on_hang_up && !process_->exit()) {
      process_->kill();
    }
  }

  // A process must not wait long for a reader that may never come back.
  std::chrono::seconds grace() const override {
    return options_.follow == Follow::kLive ? std::chrono::minutes(1) : kDefaultGrace;
  }

 private:
  static constexpr std::array kStreams{OutputStream::kStdout, OutputStream::kStderr};
  static constexpr size_t kMaxPieceSize = 64 * kKiB;
  static constexpr uint64_t kMaxUnconfirmed = kWindowSize + kMaxPieceSize;
  static_assert(kMaxUnconfirmed < OutputBuffer::kTailSize);

  void announce() {
    if (!std::exchange(is_announced_, true)) {
      process_.call().send(Started{.process = process_->info(), .was_there = options_.was_there});
    }
  }

  // What the host may not have had yet is held too, for a call that takes over from this one.
  void hold_output() {
    if (options_.follow == Follow::kLive) {
      process_.hold_output_from({.out = cursor_.out - std::min(cursor_.out, kMaxUnconfirmed),
                                 .err = cursor_.err - std::min(cursor_.err, kMaxUnconfirmed)});
    }
  }

  bool send_piece(OutputStream stream) {
    const OutputBuffer::Piece piece = process_->output(stream).read(cursor_.of(stream));
    const std::string_view bytes = piece.bytes.substr(0, kMaxPieceSize);
    if (bytes.empty()) {
      return false;
    }
    process_.call().send(
        Output{.stream = stream, .offset = piece.offset, .bytes = std::string(bytes)});
    cursor_.of(stream) = piece.offset + bytes.size();
    return true;
  }

  Process::Watcher process_;
  Options options_;
  OutputOffsets cursor_;
  bool is_announced_ = false;
};

// Hands input over once the process has taken what came before.
class InputHandler : public CallHandler {
 public:
  InputHandler(std::shared_ptr<Process> process, Call& call, Input input)
      : process_(std::move(process), call), input_(std::move(input)) {}

  State advance() override {
    InputWriter& writer = process_->input();
    if (!writer.is_idle() && !input_.bytes.empty()) {
      return State::kOpen;
    }
    const uint64_t offset = input_.offset.value_or(writer.size());
    if (offset > writer.size()) {
      fail(ErrorCode::kConflict, "the process has had {} bytes of input, and not {}", writer.size(),
           offset);
    }
    const uint64_t repeated = std::min(writer.size() - offset, input_.bytes.size());
    writer.write(std::string_view(input_.bytes).substr(repeated));
    process_.call().send(InputTaken{.was_open = writer.is_open()});
    if (input_.close) {
      writer.finish();
    }
    return State::kFinished;
  }

 private:
  Process::Watcher process_;
  Input input_;
};

class Killer : public CallHandler {
 public:
  Killer(std::shared_ptr<Process> process, Call& call) : process_(std::move(process), call) {
    process_->kill();
  }

  State advance() override {
    if (process_->is_dying() || !process_->is_reaped()) {
      return State::kOpen;
    }
    process_.call().send(Done{});
    return State::kFinished;
  }

 private:
  Process::Watcher process_;
};

std::unique_ptr<CallHandler> follow(std::shared_ptr<Process> process, Call& call,
                                    const Follower::Options& options) {
  if (options.follow == Follow::kNo) {
    Started started{.process = process->info(), .was_there = options.was_there};
    started.process.note = process->note();
    call.send(started);
    return nullptr;
  }
  return std::make_unique<Follower>(std::move(process), call, options);
}

std::unique_ptr<CallHandler> start(ProcessTable& table, Call& call, const Start& request) {
  std::shared_ptr<Process> process = table.find_repeated(request);
  const bool was_there = process != nullptr;
  if (!was_there) {
    process = table.start(request);
  }
  return follow(std::move(process), call,
                {.follow = request.follow,
                 .was_there = was_there,
                 .announce_at_once = request.follow == Follow::kLive || request.command.open_stdin,
                 .kill_on_hang_up = request.kill_on_hang_up});
}

std::unique_ptr<CallHandler> signal(ProcessTable& table, Call& call, const Signal& request) {
  if (request.number < 1 || request.number >= NSIG) {
    fail(ErrorCode::kInvalidArgument, "{} is not a signal; they go from 1 to {}", request.number,
         NSIG - 1);
  }
  if (request.number == SIGKILL) {
    return std::make_unique<Killer>(table.get(request.id), call);
  }
  table.get(request.id)->signal(request.number);
  call.send(Done{});
  return nullptr;
}

}  // namespace

std::unique_ptr<CallHandler> serve_process_call(ProcessTable& table, Call& call,
                                                const Frame& request) {
  switch (request.header.type) {
    case Start::kType:
      return start(table, call, request.as<Start>());
    case Attach::kType: {
      const auto attach = request.as<Attach>();
      return follow(
          table.get(attach.id), call,
          {.follow = attach.follow, .from = attach.from, .takes_over = attach.takes_over});
    }
    case Input::kType: {
      auto input = request.as<Input>();
      std::shared_ptr<Process> process = table.get(input.id);
      return std::make_unique<InputHandler>(std::move(process), call, std::move(input));
    }
    case Signal::kType:
      return signal(table, call, request.as<Signal>());
    case Resize::kType: {
      const auto resize = request.as<Resize>();
      table.get(resize.id)->resize(resize.size);
      call.send(Done{});
      return nullptr;
    }
    case MakeJob::kType:
      table.get(request.as<MakeJob>().id)->make_job();
      call.send(Done{});
      return nullptr;
    case ListProcesses::kType:
      call.send(ProcessList{table.list()});
      return nullptr;
    default:
      fail_unexpected(request.header.type);
  }
}

}  // namespace hutch::agent
