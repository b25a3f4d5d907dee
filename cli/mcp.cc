#include <mutex>
#include <thread>

#include "api/mcp/stdio.h"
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

  Json run_tool(const std::string& name, const Json& arguments, const std::stop_token& stop) {
    find_service();  // Starts the local one again, if it was shut down since the last call.
    const std::shared_ptr<Held> held = obtain(stop);
    try {
      return held->sandbox.request("POST", {{"tools", name}}, arguments, stop);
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

  std::shared_ptr<Held> obtain(const std::stop_token& stop) {
    const std::scoped_lock lock(mutex_);
    if (!held_) {
      held_ = std::make_shared<Held>(options_, stop);
    }
    return held_;
  }

  Json options_;
  std::mutex mutex_;  // Guards held_.
  std::shared_ptr<Held> held_;
};

}  // namespace

int mcp(CommandLine& line) {
  Json options = Json::Object();
  std::optional<std::string> name;
  line.optional_argument("NAME", name, "A sandbox to get or create, and keep (a fresh one)");
  add_sandbox_options(line, options);
  add_environment_option(line, options);
  add_user_option(line, options);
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
                 ending.get_token());
  return 0;
}

}  // namespace hutch::cli
