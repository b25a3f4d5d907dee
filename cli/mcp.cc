#include <future>
#include <mutex>
#include <thread>

#include "api/mcp/stdio.h"
#include "api/tools/tools.h"
#include "base/cancel.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/sandbox_options.h"
#include "cli/signals.h"
#include "client/leased_sandbox.h"

namespace hutch::cli {

namespace {

// Makes the sandbox at the first tool call, because a client expects a quick handshake and may
// never call a tool. If the sandbox has ended, one call reports that and the next makes a new one.
class SandboxOnDemand {
 public:
  explicit SandboxOnDemand(Json options) : options_(std::move(options)) {}
  ~SandboxOnDemand() { ending_.request_stop(); }

  Json run_tool(const std::string& name, const Json& arguments, const std::stop_token& stop) {
    const Deadline answer_by = Clock::now() + api::kLongestToolCall;
    find_service();  // Starts the local one again, if it was shut down since the last call.
    const std::shared_ptr<Held> held = obtain(answer_by, stop);
    if (!held) {
      return api::tool_error(
          "The sandbox is still being prepared, which is slow only the first time. Nothing has "
          "been done: make the same call again.");
    }
    const auto left = std::chrono::ceil<std::chrono::seconds>(answer_by - Clock::now());
    const http::Query query{{"answerSeconds", std::to_string(std::max<int64_t>(left.count(), 0))}};
    try {
      return held->sandbox.request("POST", {{"tools", name}, query}, arguments, stop);
    } catch (const Error& error) {
      const bool is_gone = error.code() == ErrorCode::kSandboxNotFound ||
                           (error.code() == ErrorCode::kSandboxCrashed && held->lease);
      if (!is_gone) {
        throw;
      }
      const std::scoped_lock lock(mutex_);
      if (held_ == held) {
        held_.reset();
      }
      throw Error(error.code(),
                  "The sandbox has ended, with its files. The next call starts a new one.");
    }
  }

 private:
  struct Held {
    Held(const Json& options, const std::stop_token& stop)
        : sandbox(client::RemoteSandbox::create(service, options, stop)) {
      if (options["name"].is_null()) {
        lease.emplace(sandbox);
      }
    }

    client::Client service = connect();
    client::RemoteSandbox sandbox;
    std::optional<client::LeasedSandbox> lease;
  };

  // Null at the deadline. The create goes on, since a template or an image may take longer to make
  // than a client waits for any one call.
  std::shared_ptr<Held> obtain(Deadline deadline, const std::stop_token& stop) {
    do {
      throw_if_cancelled(stop);
      const std::scoped_lock lock(mutex_);
      if (!held_ && !creating_.valid()) {
        creating_ = std::async(std::launch::async, [this] {
          return std::make_shared<Held>(options_, ending_.get_token());
        });
      }
      if (!held_ &&
          creating_.wait_for(std::chrono::milliseconds(100)) == std::future_status::ready) {
        held_ = creating_.get();
      }
      if (held_) {
        return held_;
      }
    } while (Clock::now() < deadline);
    return nullptr;
  }

  Json options_;
  std::stop_source ending_;
  std::mutex mutex_;  // Guards the two below.
  std::shared_ptr<Held> held_;
  std::future<std::shared_ptr<Held>> creating_;
};

}  // namespace

int mcp(CommandLine& line) {
  Json options = Json::Object();
  std::optional<std::string> name;
  line.optional_argument("NAME", name, "A sandbox to get or create, and keep (a fresh one)");
  add_sandbox_options(line, options);
  add_environment_option(line, options);
  add_user_option(line, options);
  api::ToolSet tools = api::ToolSet::kDefault;
  const auto choose_tools = [&](const std::string& set) {
    try {
      tools = api::tool_set_named(set);
    } catch (const Error& error) {
      throw UsageError(error.what());
    }
  };
  line.option("--tools", "SET", choose_tools, "default, which is four, or all");
  line.parse();
  if (name) {
    options.set("name", *name);
    options.set("getOrCreate", true);
  } else {
    options.set("leaseSeconds", client::LeasedSandbox::kTerm.count());
  }

  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  std::stop_source ending;
  const std::jthread watcher([&](const std::stop_token& done) {
    while (const int signal = signals.next(done)) {
      if (!ending.request_stop()) {
        die_by(signal);
      }
    }
  });
  SandboxOnDemand sandbox(std::move(options));
  api::serve_mcp(STDIN_FILENO, STDOUT_FILENO, std::bind_front(&SandboxOnDemand::run_tool, &sandbox),
                 ending.get_token(), tools);
  return 0;
}

}  // namespace hutch::cli
