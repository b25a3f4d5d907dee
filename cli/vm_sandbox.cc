#include "api/rest/sandbox_json.h"
#include "base/fail.h"
#include "cli/json_file.h"
#include "cli/monitor_flags.h"
#include "cli/output.h"
#include "cli/preview_flags.h"
#include "cli/sandbox_options.h"
#include "cli/serving.h"
#include "cli/site_flags.h"
#include "cli/vm.h"
#include "cli/vm_resume.h"
#include "http/socket.h"
#include "sandbox/given_tap.h"
#include "service/emulator/emulated_host.h"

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
    line.flag("--last-save", last_save,
              "After a crash, return to its last save, and keep the newer disk as a snapshot");
    add_sandbox_options(line, body);
    add_environment_option(line, body);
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
  bool last_save = false;
};

// The body of a create, with only the name added to what was given.
Json read_settings(const VmFlags& flags) {
  Json body = Json::Object{{"name", "vm"}};
  if (flags.config) {
    body = merge_json(body, read_json_file(*flags.config));
  }
  body = merge_json(body, flags.body);
  if (flags.name) {
    body.set("name", *flags.name);
  }
  if (flags.tap && !body["network"].is_null()) {
    throw UsageError("no network policy applies to --tap; filter that device instead");
  }
  if (flags.tap) {
    body.set("unplugged", true);
  }
  return body;
}

CreateRequest read_request(const api::Input& settings) {
  CreateRequest request = api::read_create_request(settings);
  request.name = settings.required_text("name");
  if (request.spares > 0) {
    throw UsageError("`hutch vm` runs one sandbox, and has no spares");
  }
  if (!settings.flag("getOrCreate").value_or(true)) {
    throw UsageError(
        "`hutch vm` always resumes the sandbox of its name; --ephemeral starts afresh");
  }
  // No idle pause by default, because whatever schedules this process decides when it sleeps.
  if (!settings.has("idlePauseSeconds")) {
    request.policy.idle_pause = {};
  }
  return request;
}

FleetOptions describe_fleet(const VmFlags& flags, const CreateRequest& request, const Log& log) {
  HomeOptions home = flags.monitors.options(default_home_path(), log);
  home.network = flags.site.site();
  Home::Backends backends;
  if (flags.tap) {
    SharedLink link =
        describe_link(*flags.address, flags.router.value_or(""), flags.site.name_servers);
    backends.tap = std::make_shared<GivenTap>(open_tap(*flags.tap), std::move(link));
  }
  return {.kind = flags.ephemeral ? FleetKind::kPrivate : FleetKind::kNamed,
          .home = std::move(home),
          .backends = std::move(backends),
          .name = request.name.value_or("")};
}

SandboxStatus serve(Fleet& fleet, api::ServiceOptions options, ManagedSandbox& managed,
                    VmFlags& flags, const Signals& signals) {
  const api::Service service(fleet, std::move(options));
  print(managed.id() + "\n");
  flags.readiness.announce();
  for (bool is_over = false;;) {
    SandboxStatus status = managed.sandbox().status();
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
  const api::Input settings(read_settings(flags), api::create_fields());
  const CreateRequest request = read_request(settings);
  if (flags.last_save && (flags.ephemeral || request.cold_boot)) {
    throw UsageError("--last-save goes with neither --ephemeral nor coldBoot");
  }
  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  const Log log = Log::to_stderr();
  Fleet fleet(describe_fleet(flags, request, log));
  api::ServiceOptions options{.local_socket = http::listen_privately(*flags.socket),
                              .host_kind = std::string(emulator::host_kind()),
                              .single_sandbox = true,
                              .log = log};
  const SocketFile socket_file(*flags.socket);
  flags.previews.apply(options);

  const std::shared_ptr<ManagedSandbox> managed =
      resume_or_create(fleet, settings, request, flags.last_save, log);
  const SandboxStatus status = serve(fleet, std::move(options), *managed, flags, signals);
  if (status.state == SandboxState::kCrashed) {
    warn("the sandbox crashed: " + status.reason);
    return kCrashedStatus;
  }
  if (!flags.ephemeral) {
    fleet.close(Fleet::ShutdownMode::kPauseSandboxes);
  }
  return 0;
}

}  // namespace hutch::cli
