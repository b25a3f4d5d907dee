#include "api/mcp/stdio.h"

#include <poll.h>

#include <future>
#include <list>
#include <thread>

#include "api/input.h"
#include "api/mcp/protocol.h"
#include "base/format.h"
#include "base/futures.h"
#include "base/io.h"
#include "base/text.h"
#include "hutch/error.h"

namespace hutch::api {

namespace {

constexpr size_t kMaxCallsAtOnce = 256;

class StdioServer {
 public:
  StdioServer(int output, ToolSet tools, const ToolRunner& run_tool, const std::stop_token& stop)
      : output_(output),
        tools_(tools),
        run_tool_(run_tool),
        on_stop_(stop, [this] { ending_.request_stop(); }) {}

  void serve(int input) {
    // Asked for no events, poll() still reports a pipe whose reader has gone.
    const std::jthread watcher([this](const std::stop_token& done) {
      until_cancelled([&] {
        wait_ready(output_, 0, kNoDeadline, done);
        ending_.request_stop();
      });
    });
    until_cancelled([&] { read_lines(input); });
    running_.clear();
  }

 private:
  static void until_cancelled(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCancelled) {
        throw;
      }
    }
  }

  void read_lines(int input) {
    std::string line;
    std::string piece(64 * kKiB, '\0');
    for (;;) {
      wait_ready(input, POLLIN, kNoDeadline, ending_.get_token());
      std::string_view rest(piece.data(), read_some(input, to_mutable_bytes(piece)));
      if (rest.empty()) {
        receive(line);
        return;
      }
      while (!rest.empty()) {
        const size_t end = rest.find('\n');
        // Once a line is over the limit, the rest of it is dropped, and receive() refuses it.
        line += line.size() > kMaxJsonSize ? "" : rest.substr(0, end);
        if (end == std::string_view::npos) {
          break;
        }
        receive(std::exchange(line, {}));
        rest.remove_prefix(end + 1);
      }
    }
  }

  void receive(std::string_view line) {
    if (line.size() > kMaxJsonSize) {
      send(rpc_error(nullptr, kInvalidRequest,
                     "the message is over the limit of " + format_size(kMaxJsonSize)));
      return;
    }
    if (trim(line).empty()) {
      return;
    }
    McpMessage message(line, tools_);
    if (const std::optional<Json>& defect = message.defect()) {
      send(*defect);
    } else if (message.id().is_null()) {
      calls_.handle_notification("", message);
    } else if (message.runs_tool()) {
      start(std::move(message));
    } else {
      send(answer_mcp(message, {}));
    }
  }

  void start(McpMessage request) {
    running_.remove_if(is_ready);
    if (running_.size() == kMaxCallsAtOnce) {
      send(rpc_error(request.id(), kInvalidRequest,
                     fmt::format("the limit of {} calls at once is reached", kMaxCallsAtOnce)));
      return;
    }
    // Registered before the thread starts, so that a cancellation on the very next line finds the
    // call.
    auto entry = std::make_unique<McpCalls::Entry>(calls_, "", request.id());
    running_.push_back(std::async(std::launch::async, [this, request = std::move(request),
                                                       entry = std::move(entry)]() mutable {
      answer(request, entry->stop());
      entry.reset();
    }));
  }

  void answer(const McpMessage& request, std::stop_source& cancel) {
    const std::stop_callback on_end(ending_.get_token(), [&] { cancel.request_stop(); });
    const auto send_unless_cancelled = [&](const Json& message) {
      if (!cancel.stop_requested()) {
        send(message);
      }
    };
    const auto run = [&](const std::string& name, const Json& arguments) {
      return run_tool_(name, arguments, cancel.get_token());
    };
    send_unless_cancelled(answer_mcp(request, {run, send_unless_cancelled}));
  }

  void send(const Json& message) {
    const std::string line = message.dump() + "\n";
    const std::scoped_lock lock(writing_);
    try {
      write_all(output_, to_bytes(line));
    } catch (const Error&) {
      ending_.request_stop();
    }
  }

  int output_;
  ToolSet tools_;
  const ToolRunner& run_tool_;
  std::mutex writing_;  // Keeps whole lines together on output_.
  std::stop_source ending_;
  std::stop_callback<std::function<void()>> on_stop_;
  McpCalls calls_;
  std::list<std::future<void>> running_;  // Destroying a future waits for its call.
};

}  // namespace

void serve_mcp(int input, int output, const ToolRunner& run_tool, const std::stop_token& stop,
               ToolSet tools) {
  StdioServer(output, tools, run_tool, stop).serve(input);
}

}  // namespace hutch::api
