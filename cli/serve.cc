#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <cstdlib>
#include <thread>

#include "base/privileges.h"
#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/domain_flags.h"
#include "cli/fleet_flags.h"
#include "cli/monitor_flags.h"
#include "cli/serving.h"
#include "cli/site_flags.h"
#include "http/socket.h"
#include "http/tcp_address.h"
#include "service/emulator/emulated_host.h"
#include "service/emulator/service.h"
#include "service/fleet/descriptors.h"
#include "service/host/cgroup.h"
#include "service/host/local_service.h"

namespace hutch::cli {

namespace {

constexpr std::chrono::seconds kLongestRestartWait(30);
constexpr size_t kSpareLinks = 8;

struct ServeFlags {
  explicit ServeFlags(CommandLine& line)
      : readiness(line),
        fleet(line),
        monitors(line),
        site(line),
        previews(line, "preview", "previews"),
        e2b(line, "e2b", "E2B's API"),
        cluster(line) {
    line.flag("--e2b-on-demand", e2b_on_demand,
              "Serve that only after a `hutch e2b env`, as without --e2b-listen");
    line.option("--socket", "PATH", socket, "The Unix socket (hutch.sock in HUTCH_HOME)");
    line.option("--listen", "HOST:PORT", listen, "Also serve on TCP, where calls need an API key");
    line.option("--tls-cert", "FILE", certificate, "The PEM certificate chain for --listen");
    line.option("--tls-key", "FILE", key, "Its PEM private key");
    line.option("--console-listen", "HOST:PORT", console_listen,
                "Where `hutch console` sends a browser on this machine (a loopback port)");
    line.flag("--no-tls", no_tls, "Allow plain HTTP beyond loopback, as behind a proxy");
    line.option("--allow-origin", "ORIGIN", origins, "Admit requests from this web origin");
    line.flag("--emulated", emulated,
              "Run on an emulated host, where there is no hardware virtualization");
    line.flag("--end-with-parent", ends_with_parent,
              "Take the end of the process that started this as a SIGTERM");
    line.parse();
    if (certificate.has_value() != key.has_value() || (certificate && !listen)) {
      line.refuse("--tls-cert and --tls-key go together, and with --listen");
    }
    if (listen && !certificate && !no_tls && !http::TcpAddress::parse(*listen).is_loopback()) {
      line.refuse(
          "API keys would cross the network in the clear; give --tls-cert and --tls-key, or "
          "--no-tls");
    }
    if (console_listen && !no_tls && !http::TcpAddress::parse(*console_listen).is_loopback()) {
      line.refuse(
          "--console-listen has no TLS, so it takes a loopback address; --listen serves the "
          "console too");
    }
    previews.check(line, no_tls);
    e2b.check(line, no_tls);
    e2b_on_demand = e2b_on_demand || !e2b.listen;
    cluster.check(line);
    if (cluster.is_used() && (emulated || !monitors.are_defaults())) {
      line.refuse(
          "with --launcher nomad no guest runs here; flags for monitors go in the Nomad job");
    }
  }

  Readiness readiness;
  FleetFlags fleet;
  MonitorFlags monitors;
  SiteFlags site;
  DomainFlags previews;
  DomainFlags e2b;
  ClusterFlags cluster;
  std::optional<std::string> socket;
  std::optional<std::string> listen;
  std::optional<std::string> console_listen;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
  std::vector<std::string> origins;
  bool e2b_on_demand = false;
  bool no_tls = false;
  bool emulated = false;
  bool ends_with_parent = false;
};

int serve_on_emulated_host(ServeFlags& flags, const Path& home, const Path& socket) {
  emulator::EmulatedServiceOptions options{
      .home = home, .socket = socket, .arguments = flags.fleet.arguments()};
  std::ranges::copy(flags.monitors.arguments(), std::back_inserter(options.arguments));
  const auto pass = [&](const std::string& flag, const std::string& value) {
    options.arguments.insert(options.arguments.end(), {flag, value});
  };
  const auto pass_file = [&](const std::string& flag, const std::string& path) {
    options.files.push_back(std::filesystem::canonical(path));
    pass(flag, options.files.back());
  };
  if (flags.listen) {
    options.listen_flags.push_back({"--listen", *flags.listen});
  }
  options.listen_flags.push_back({"--console-listen", flags.console_listen.value_or("")});
  if (flags.certificate && flags.key) {
    pass_file("--tls-cert", *flags.certificate);
    pass_file("--tls-key", *flags.key);
  }
  for (const DomainFlags* const site : {&flags.previews, &flags.e2b}) {
    options.listen_flags.push_back({site->flag("listen"), site->listen.value_or("")});
    if (site->domain) {
      pass(site->flag("domain"), *site->domain);
    }
    if (site->certificate && site->key) {
      pass_file(site->flag("cert"), *site->certificate);
      pass_file(site->flag("key"), *site->key);
    }
  }
  if (flags.e2b_on_demand) {
    options.arguments.emplace_back("--e2b-on-demand");
  }
  if (flags.site.secrets_key) {
    pass_file("--secrets-key", *flags.site.secrets_key);
  }
  for (const std::string& address : flags.site.name_servers) {
    pass("--name-server", address);
  }
  for (const std::string& range : flags.site.closed) {
    pass("--close", range);
  }
  for (const std::string& range : flags.site.open) {
    pass("--open", range);
  }
  if (flags.no_tls) {
    options.arguments.emplace_back("--no-tls");
  }
  for (const std::string& origin : flags.origins) {
    pass("--allow-origin", origin);
  }
  options.on_ready = [&] { flags.readiness.announce(); };
  return emulator::serve_emulated(options);
}

std::unique_ptr<host::MonitorCgroup> set_up_quotas(const Path& home, const Log& log) {
  std::string reason = "no cgroup is delegated; see `hutch doctor`";
  try {
    if (const std::optional<Path> delegated = host::find_delegated_cgroup()) {
      return std::make_unique<host::MonitorCgroup>(*delegated, home);
    }
  } catch (const Error& error) {
    reason = error.what();
  }
  log(LogLevel::kWarning, "no_quotas", {{"reason", reason}});
  return nullptr;
}

// A restart must not wait for one stuck sandbox. The next service recovers as after a crash.
void end_if_stuck(const std::stop_token& has_closed, const Log& log) {
  if (HostClock::real().sleep_for(kLongestRestartWait, has_closed)) {
    log(LogLevel::kWarning, "ending_unfinished", {});
    std::_Exit(0);
  }
}

int serve_here(ServeFlags& flags, const Path& home, const Path& socket) {
  raise_limit(RLIMIT_NOFILE);
  const Signals signals({SIGINT, SIGTERM, SIGHUP, SIGUSR2});
  const Log log = Log::to_stderr();
  const bool is_local = !flags.cluster.is_used();
  HomeOptions home_options =
      is_local ? flags.monitors.options(home, log) : HomeOptions{.path = home, .log = log};
  home_options.network = flags.site.site();
  const std::unique_ptr<host::MonitorCgroup> quotas = is_local ? set_up_quotas(home, log) : nullptr;
  Home::Backends backends;
  if (is_local) {
    home_options.network.spare_links = kSpareLinks;
    home_options.cgroup = quotas ? quotas->path() : Path();
  } else {
    backends = flags.cluster.apply(home_options);
  }

  api::ServiceOptions options{.allowed_origins = flags.origins,
                              .host_kind = std::string(emulator::host_kind()),
                              .log = log};
  if (flags.certificate && flags.key) {
    options.tls = http::TlsContext::server(*flags.certificate, *flags.key);
  }
  std::string url;
  if (flags.listen) {
    http::TcpAddress address = http::TcpAddress::parse(*flags.listen);
    options.tcp_socket = http::listen_tcp(address.host, address.port);
    address.port = http::local_port(options.tcp_socket.get());
    url = (options.tls ? "https://" : "http://") + address.text();
  }
  http::TcpAddress console = http::TcpAddress::parse(flags.console_listen.value_or(""));
  options.console_socket = http::listen_tcp(console.host, console.port);
  console.port = http::local_port(options.console_socket.get());
  options.console_url = "http://" + console.text();
  flags.previews.serve_previews(options);
  flags.e2b.serve_e2b(options, flags.e2b_on_demand);
  FleetOptions fleet_options = flags.fleet.options(std::move(home_options));
  backends.descriptors = std::make_shared<FairShare>(DescriptorBudget(descriptor_limit()).shared);
  fleet_options.backends = std::move(backends);
  Fleet fleet(fleet_options);
  options.local_socket = http::listen_privately(socket);
  const SocketFile socket_file(socket);
  api::Service service(fleet, std::move(options));
  log(LogLevel::kInfo, "serving", {{"version", HUTCH_VERSION}, {"socket", socket}, {"url", url}});
  flags.readiness.announce();

  wait_for_end(signals, service);
  if (wait_ready(signals.fd(), POLLIN, Clock::now())) {
    // SIGUSR2 is a restart, and leaves the sandboxes running. So does any signal in a cluster,
    // because the nodes stay up when this machine goes down.
    const bool must_pause = signals.next() != SIGUSR2 && is_local;
    const std::jthread watchdog = must_pause ? std::jthread() : std::jthread(end_if_stuck, log);
    service.close(must_pause ? Fleet::ShutdownMode::kPauseSandboxes
                             : Fleet::ShutdownMode::kLeaveRunning);
  }
  return 0;
}

}  // namespace

int serve(CommandLine& line) {
  ServeFlags flags(line);
  if (flags.ends_with_parent) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  }
  const Path home = std::filesystem::absolute(default_home_path());
  const Path socket =
      flags.socket ? std::filesystem::absolute(*flags.socket) : host::service_socket(home);
  const host::ServiceLock lock(home, socket);
  flags.previews.listen_by_default(home);
  flags.e2b.listen_by_default(home);
  if (!flags.console_listen) {
    flags.console_listen = choose_loopback_address(home, "console");
  }
  return flags.emulated ? serve_on_emulated_host(flags, home, socket)
                        : serve_here(flags, home, socket);
}

}  // namespace hutch::cli
