#include <sys/resource.h>

#include "api/service.h"
#include "base/privileges.h"
#include "cli/output.h"
#include "cli/vm.h"
#include "cli/vm_flags.h"
#include "cli/vm_resume.h"
#include "http/socket.h"
#include "service/emulator/emulated_host.h"

namespace hutch::cli {

namespace {

constexpr std::chrono::milliseconds kStatusInterval(250);

FleetOptions describe_fleet(const VmFlags& flags, const Log& log) {
  HomeOptions home = flags.monitors.options(default_home_path(), log);
  home.network = flags.site.site();
  return {.kind = flags.serving.value().ephemeral ? FleetKind::kPrivate : FleetKind::kNamed,
          .home = std::move(home),
          .backends = flags.backends(),
          .name = flags.request().name.value()};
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

int vm_of_sandbox(VmFlags& flags) {
  raise_limit(RLIMIT_NOFILE);
  const VmFlags::Serving& serving = flags.serving.value();
  if (serving.last_save && (serving.ephemeral || flags.request().cold_boot)) {
    throw UsageError("--last-save goes with neither --ephemeral nor coldBoot");
  }
  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  const Log log = Log::to_stderr();
  Fleet fleet(describe_fleet(flags, log));
  api::ServiceOptions options{.local_socket = http::listen_privately(serving.socket.value()),
                              .host_kind = std::string(emulator::host_kind()),
                              .single_sandbox = true,
                              .log = log};
  const SocketFile socket_file(serving.socket.value());
  serving.previews.value().serve_previews(options);

  const std::shared_ptr<ManagedSandbox> managed =
      resume_or_create(fleet, flags.settings(), flags.request(), serving.last_save, log);
  const SandboxStatus status = serve(fleet, std::move(options), *managed, flags, signals);
  if (status.state == SandboxState::kCrashed) {
    warn("the sandbox crashed: " + status.reason);
    return kCrashedStatus;
  }
  if (!serving.ephemeral) {
    fleet.close(Fleet::ShutdownMode::kPauseSandboxes);
  }
  return 0;
}

}  // namespace hutch::cli
