#include "cli/foreground.h"

#include <poll.h>
#include <sys/stat.h>

#include <atomic>
#include <climits>
#include <thread>

#include "base/cancel.h"
#include "base/fail.h"
#include "base/format.h"
#include "base/io.h"
#include "base/random.h"
#include "base/size.h"
#include "cli/output.h"
#include "cli/terminal.h"

namespace hutch::cli {

bool stdin_is_null() {
  struct stat input{};
  struct stat null{};
  return fstat(STDIN_FILENO, &input) == 0 && stat("/dev/null", &null) == 0 &&
         S_ISCHR(input.st_mode) && input.st_rdev == null.st_rdev;
}

std::string_view read_stdin(std::span<char> buffer, const std::stop_token& stop) try {
  return {buffer.data(), client::read_from(STDIN_FILENO, stop)(buffer)};
} catch (const Error&) {
  throw_if_cancelled(stop);
  return {};
}

namespace {

// The largest body that nginx takes by default.
constexpr size_t kMaxInputPiece = kMiB;

// A pipe gives 64 KiB at a time, so reads on while more keeps coming, which saves round trips.
std::string_view gather_stdin(std::span<char> buffer, const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kGap(1);
  size_t size = 0;
  size_t count = 0;
  do {
    count = read_stdin(buffer.subspan(size), stop).size();
    size += count;
  } while (count >= PIPE_BUF && size < buffer.size() &&
           wait_ready(STDIN_FILENO, POLLIN, Clock::now() + kGap, stop));
  return {buffer.data(), size};
}

class Foreground {
 public:
  Foreground(const client::RemoteSandbox& sandbox, const ForegroundCommand& command)
      : sandbox_(sandbox), body_(command.body), has_input_(!stdin_is_null()) {
    body_.set("id", id_);
    body_.set("killOnDisconnect", !command.outlives_connection);
    body_.set("openStdin", has_input_);
    if (command.on_terminal) {
      body_.set("pty", terminal_size());
      terminal_.emplace();
      has_input_ = true;
    }
  }

  // Returns how the command ended.
  Json run(const Signals& signals) {
    const std::jthread watcher([&](const std::stop_token& stop) { watch(signals, stop); });
    try {
      client::ProcessStream process = sandbox_.exec_streaming(body_, abandon_.get_token());
      started_ = true;
      std::jthread feeder;
      if (has_input_) {
        feeder = std::jthread([this](const std::stop_token& stop) { feed(stop); });
      }
      while (const std::optional<client::OutputPiece> piece = process.next()) {
        show(*piece);
      }
      if (!process.exit()["signal"].is_null() && process.exit()["signal"].integer() == signal_) {
        throw Interrupted{signal_};
      }
      return process.exit();
    } catch (const Error&) {
      if (abandon_.stop_requested()) {
        if (is_input_refused_) {
          fail(ErrorCode::kUnavailable, "the command was ended, because it cannot get its input");
        }
        throw Interrupted{signal_};
      }
      throw;
    }
  }

 private:
  static void show(const client::OutputPiece& piece) {
    try {
      client::write_to(piece.is_stderr ? STDERR_FILENO : STDOUT_FILENO)(piece.bytes);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kDisconnected) {
        throw Interrupted{SIGPIPE};
      }
      throw;
    }
  }

  // Each piece is a request of its own, because a proxy may hold a request back until its body has
  // ended, and a refused piece can be sent again.
  void feed(const std::stop_token& stop) {
    try {
      const auto buffer = std::make_unique_for_overwrite<char[]>(kMaxInputPiece);
      std::string_view piece;
      do {
        piece = gather_stdin({buffer.get(), kMaxInputPiece}, stop);
      } while (sandbox_.feed(id_, piece, stop) && !piece.empty());
    } catch (const client::RetryLater& refusal) {
      // The command would wait for its input for ever.
      warn(refusal.what());
      is_input_refused_ = true;
      abandon_.request_stop();
    } catch (const Error&) {
      return;  // The command has ended, or its output will show what went wrong.
    }
  }

  void watch(const Signals& signals, const std::stop_token& stop) {
    // Each request has a thread, so that a guest that does not answer cannot delay the next signal.
    std::jthread sender;
    while (const int signal = signals.next(stop)) {
      if (signal == SIGWINCH) {
        if (terminal_) {
          sender = post_in_background("resize", terminal_size());
        }
      } else if (signal_.exchange(signal) == 0 && started_ && signal != SIGHUP) {
        sender = post_in_background("signal", Json::Object{{"signal", signal}});
      } else if (!abandon_.request_stop()) {
        // Dropping the connection at the last signal did not end this program, as when stdout is
        // blocked.
        if (terminal_) {
          terminal_->restore();
        }
        die_by(signal);
      }
    }
  }

  std::jthread post_in_background(std::string action, Json body) const {
    return std::jthread(
        [this, action = std::move(action), body = std::move(body)](const std::stop_token& stop) {
          try {
            sandbox_.request("POST", {{"processes", id_, action}}, body, stop);
          } catch (const Error&) {
            return;  // The command has just ended.
          }
        });
  }

  const client::RemoteSandbox& sandbox_;
  const std::string id_ = random_id();
  Json body_;
  bool has_input_;
  std::optional<RawTerminal> terminal_;
  std::stop_source abandon_;
  std::atomic<bool> started_ = false;
  std::atomic<bool> is_input_refused_ = false;
  std::atomic<int> signal_ = 0;
};

// `field` is text_field() or number_field().
CommandLine::Setter limit_field(Json& body, decltype(&text_field) field, const char* name) {
  return [&body, field, name](const std::string& value) {
    Json limits = body["limits"].is_null() ? Json(Json::Object()) : body["limits"];
    field(limits, name)(value);
    body.set("limits", std::move(limits));
  };
}

}  // namespace

ForegroundCommand::ForegroundCommand(CommandLine& line, bool takes_env) {
  line.option("--timeout", "SECONDS", number_field(body, "timeoutSeconds"),
              "Kill it after this long, with status 124");
  line.option("--max-memory", "SIZE", limit_field(body, text_field, "memory"),
              "Kill it if its processes together need more");
  line.option("--max-cpu-time", "SECONDS", limit_field(body, number_field, "cpuSeconds"),
              "Kill it once they have used this much, with status 124");
  line.option("--max-processes", "N", limit_field(body, number_field, "processes"),
              "Let it have no more processes and threads at once");
  line.option("-w,--cwd,--workdir", "FOLDER", text_field(body, "cwd"),
              "Where it runs (the working folder)");
  if (takes_env) {
    line.option("-e,--env", "KEY=VALUE", pair_field(body, "env"),
                "Set a variable; may be repeated");
  }
  line.option("-u,--user", "USER", text_field(body, "user"), "Whom it runs as (user)");
  line.flag("-t,--tty", on_terminal, "Run it on a terminal");
  line.flag("-i,--interactive", [] {}, "Not needed: it always gets the standard input");
}

Signals hold_foreground_signals() {
  return Signals({SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGWINCH});
}

int run_in_foreground(const client::RemoteSandbox& sandbox, const ForegroundCommand& command,
                      const Signals& signals) {
  return command.report(Foreground(sandbox, command).run(signals));
}

int ForegroundCommand::report(const Json& exit) const {
  // An older service gives no outOfCpuTime or outOfProcesses.
  const auto is_set = [&](std::string_view name) {
    return exit[name].is<bool>() && exit[name].flag();
  };
  if (is_set("outOfCpuTime")) {
    warn(fmt::format("the command used up its {} s of CPU time",
                     body["limits"]["cpuSeconds"].number()));
  } else if (is_set("timedOut")) {
    warn(fmt::format("the command timed out after {} s", body["timeoutSeconds"].number()));
  } else if (is_set("outOfMemory") && !body["limits"].is_null() &&
             !body["limits"]["memory"].is_null()) {
    warn(
        "the command was killed because it needed more than --max-memory, or than the sandbox has");
  } else if (is_set("outOfMemory")) {
    warn("the command was killed because the sandbox ran out of memory; --memory gives it more");
  } else if (is_set("outOfProcesses")) {
    warn("the command wanted more processes than --max-processes");
  }
  return static_cast<int>(exit["exitCode"].integer());
}

}  // namespace hutch::cli
