#include "api/sandbox_json.h"
#include "cli/commands.h"
#include "cli/monitor_flags.h"
#include "cli/output.h"
#include "cli/preview_flags.h"
#include "cli/sandbox_options.h"
#include "cli/serving.h"
#include "cli/site_flags.h"
#include "host/virtualization.h"
#include "http/socket.h"

namespace hutch::cli {

namespace {

constexpr std::chrono::milliseconds kStatusInterval(250);
constexpr int kCrashedStatus = 3;

}  // namespace

int vm(CommandLine& line) {
  // Whoever schedules this process decides when it sleeps.
  Json body = Json::Object{{"idlePauseSeconds", 0}};
  std::optional<std::string> name;
  std::optional<std::string> socket;
  line.optional_argument("NAME", name, "What clients call the sandbox (vm)");
  line.option("--socket", "PATH", socket, "The Unix socket to serve on (required)");
  add_sandbox_options(line, body);
  line.option("-e,--env", "KEY=VALUE", pair_field(body, "env"),
              "Set a variable for every command; may be repeated");
  Readiness readiness(line);
  MonitorFlags monitors(line);
  SiteFlags site(line);
  PreviewFlags previews(line);
  line.parse();
  previews.check(line, /*allows_plain=*/false);
  if (!socket) {
    line.refuse("--socket is required");
  }
  body.set("name", name.value_or("vm"));
  const CreateRequest request = api::read_create_request(api::Input(body, api::create_fields()));

  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  const Log log = Log::to_stderr();
  HomeOptions home = monitors.options(default_home_path(), log);
  home.network = site.site();
  api::ServiceOptions options{.local_socket = http::listen_privately(*socket),
                              .host_kind = std::string(host::host_kind()),
                              .single_sandbox = true,
                              .log = log};
  const SocketFile socket_file(*socket);
  previews.apply(options);
  Fleet fleet({.kind = FleetKind::kPrivate, .home = home});
  const std::shared_ptr<Member> member = fleet.create(Owner::administrator(), request);
  const api::Service service(fleet, std::move(options));
  print(member->id() + "\n");
  readiness.announce();

  while (!wait_for_end(signals, service, Clock::now() + kStatusInterval)) {
    const SandboxStatus status = member->sandbox().status();
    if (status.state == SandboxState::kCrashed) {
      warn("the sandbox crashed: " + status.reason);
      return kCrashedStatus;
    }
    if (status.state == SandboxState::kStopped) {
      break;
    }
  }
  return 0;
}

}  // namespace hutch::cli
