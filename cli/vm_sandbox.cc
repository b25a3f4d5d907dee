#include "api/sandbox_json.h"
#include "base/fail.h"
#include "cli/json_file.h"
#include "cli/monitor_flags.h"
#include "cli/output.h"
#include "cli/preview_flags.h"
#include "cli/sandbox_options.h"
#include "cli/serving.h"
#include "cli/site_flags.h"
#include "cli/vm.h"
#include "host/emulated/emulated_host.h"
#include "http/socket.h"
#include "sandbox/given_tap.h"

namespace hutch::cli {

namespace {

constexpr std::chrono::milliseconds kStatusInterval(250);

struct VmFlags {
  explicit VmFlags(CommandLine& line)
      : readiness(line), monitors(line), site(line), previews(line) {
    line.optional_argument("NAME", name, "What it is saved under, and what clients call it (vm)");
    line.option("--socket", "PATH", socket, "The Unix socket to serve on (required)");
    line.option("--config", "FILE", config, "The JSON of a create; options are laid over it");
    line.flag("--ephemeral", ephemeral, "Start afresh, and save nothing at the end");
    add_sandbox_options(line, body);
    line.option("-e,--env", "KEY=VALUE", pair_field(body, "env"),
                "Set a variable for every command; may be repeated");
    line.option("--tap", "DEVICE", tap, "Use this TAP device in place of the gateway");
    line.option("--address", "IP/PREFIX", address, "The guest's address on that TAP");
    line.option("--router", "IP", router, "Its default route there (none)");
    line.parse();

    previews.check(line, /*allows_plain=*/false);
    if (!socket) {
      line.refuse("--socket is required");
    }
    if (tap.has_value() != address.has_value() || (router && !tap)) {
      line.refuse("--tap and --address go together, and --router needs them");
    }
  }

  Readiness readiness;
  MonitorFlags monitors;
  SiteFlags site;
  PreviewFlags previews;
  Json body = Json::Object();
  std::optional<std::string> name;
  std::optional<std::string> socket;
  std::optional<std::string> config;
  std::optional<std::string> tap;
  std::optional<std::string> address;
  std::optional<std::string> router;
  bool ephemeral = false;
};

CreateRequest read_request(const VmFlags& flags) {
  // Whoever schedules this process decides when it sleeps.
  Json body = Json::Object{{"name", "vm"}, {"idlePauseSeconds", 0}};
  if (flags.config) {
    body = laid_over(body, read_json_file(*flags.config));
  }
  body = laid_over(body, flags.body);
  if (flags.name) {
    body.set("name", *flags.name);
  }
  if (flags.tap && !body["network"].is_null()) {
    throw UsageError("no network policy applies to --tap; filter that device instead");
  }
  if (flags.tap) {
    body.set("unplugged", true);
  }
  return api::read_create_request(api::Input(body, api::create_fields()));
}

FleetOptions describe_fleet(const VmFlags& flags, const CreateRequest& request, const Log& log) {
  HomeOptions home = flags.monitors.options(default_home_path(), log);
  home.network = flags.site.site();
  if (flags.tap) {
    SharedLink link =
        describe_link(*flags.address, flags.router.value_or(""), flags.site.name_servers);
    home.tap = std::make_shared<GivenTap>(open_tap(*flags.tap), std::move(link));
  }
  return {.kind = flags.ephemeral ? FleetKind::kPrivate : FleetKind::kNamed,
          .home = std::move(home),
          .name = request.name.value_or("")};
}

// It keeps its machine. But a policy that was tightened must not be ignored.
void resume(Member& member, const CreateRequest& request, const Log& log) {
  Sandbox& sandbox = member.sandbox();
  const bool was_saved = sandbox.status().state == SandboxState::kPaused;
  if (checked_shape(request.shape.over(sandbox.shape())) != sandbox.shape()) {
    log(LogLevel::kWarning, "shape_is_as_saved", {{"sandbox", member.id()}});
  }
  if (request.network) {
    sandbox.change_network([&](network::Settings& settings) {
      settings = *request.network;
      settings.secret_scope = member.owner().name;
    });
  } else if (sandbox.has_network()) {
    fail(ErrorCode::kConflict, "sandbox {} was saved with a gateway, which it keeps for life",
         member.id());
  }
  sandbox.wake();
  if (was_saved) {
    log(LogLevel::kInfo, "resumed", {{"sandbox", member.id()}});
  } else {
    log(LogLevel::kWarning, "resumed_after_crash",
        {{"sandbox", member.id()},
         {"lost", "what it did since its last save or, if it has none, all but its synced files"}});
  }
}

SandboxStatus serve(Fleet& fleet, api::ServiceOptions options, Member& member, VmFlags& flags,
                    const Signals& signals) {
  const api::Service service(fleet, std::move(options));
  print(member.id() + "\n");
  flags.readiness.announce();
  for (bool is_over = false;;) {
    SandboxStatus status = member.sandbox().status();
    if (is_over || status.state == SandboxState::kCrashed ||
        status.state == SandboxState::kStopped) {
      return status;
    }
    is_over = wait_for_end(signals, service, Clock::now() + kStatusInterval);
  }
}

}  // namespace

int vm_of_sandbox(CommandLine& line) {
  VmFlags flags(line);
  const CreateRequest request = read_request(flags);
  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  const Log log = Log::to_stderr();
  Fleet fleet(describe_fleet(flags, request, log));
  api::ServiceOptions options{.local_socket = http::listen_privately(*flags.socket),
                              .host_kind = std::string(host::host_kind()),
                              .single_sandbox = true,
                              .log = log};
  const SocketFile socket_file(*flags.socket);
  flags.previews.apply(options);

  const auto [member, is_new] = fleet.get_or_create(Owner::administrator(), request);
  if (!is_new) {
    resume(*member, request, log);
  }
  const SandboxStatus status = serve(fleet, std::move(options), *member, flags, signals);
  if (status.state == SandboxState::kCrashed) {
    warn("the sandbox crashed: " + status.reason);
    return kCrashedStatus;
  }
  if (!flags.ephemeral) {
    fleet.close(Fleet::Parting::kPauseSandboxes);
  }
  return 0;
}

}  // namespace hutch::cli
