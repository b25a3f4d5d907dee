#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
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
#include "http/certificate_watch.h"
#include "http/socket.h"
#include "http/tcp_address.h"
#include "network/proxy/proxy_settings.h"
#include "service/emulator/emulated_host.h"
#include "service/emulator/real_network.h"
#include "service/emulator/service.h"
#include "service/fleet/descriptors.h"
#include "service/host/cgroup.h"
#include "service/host/local_service.h"

namespace hutch::cli {

namespace {

constexpr std::chrono::seconds kLongestRestartWait(30);
constexpr size_t kSpareLinks = 8;

// A service that a client starts on demand has no other way to get flags.
Path default_flag_file() {
  const char* const folder = std::getenv("HUTCH_CONFIG_DIR");
  return (folder != nullptr && *folder != '\0' ? folder : default_home_path()) / "service.conf";
}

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
    line.option("--listen", "HOST:PORT", address_setter(listen),
                "Also serve on TCP, where calls need an API key");
    line.option("--tls-cert", "FILE", certificate, "The PEM certificate chain for --listen");
    line.option("--tls-key", "FILE", key, "Its PEM private key");
    line.option("--console-listen", "HOST:PORT", address_setter(console_listen),
                "Where `hutch console` sends a browser on this machine (a loopback port)");
    line.flag("--no-tls", no_tls, "Allow plain HTTP beyond loopback, as behind a proxy");
    line.option("--allow-origin", "ORIGIN", origins, "Admit requests from this web origin");
    line.flag("--emulated", emulated,
              "Run on an emulated host, where there is no hardware virtualization");
    line.flag("--end-with-parent", ends_with_parent,
              "Take the end of the process that started this as a SIGTERM");
    line.flag_file(default_flag_file,
                   "More flags, one on each line (service.conf in HUTCH_CONFIG_DIR or HUTCH_HOME)");
    line.parse();
    given = line.given();
    file = line.flag_file();
    if (certificate.has_value() != key.has_value() || (certificate && !listen)) {
      line.refuse("--tls-cert and --tls-key go together, and with --listen");
    }
    if (listen && !certificate && !no_tls && !http::TcpAddress::parse(*listen).is_loopback()) {
      line.refuse(
          "API keys would cross the network in the clear; with this --listen, give --tls-cert and "
          "--tls-key, or --no-tls");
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

  std::vector<CommandLine::Given> given;
  Path file;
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

void pass_proxy(const std::string& text, emulator::EmulatedServiceOptions& options) {
  network::ProxyUrl url = network::ProxyUrl::parse(text);
  url.address.host = emulator::seen_from_emulated_host(url.address.host);
  options.arguments.insert(options.arguments.end(), {"--proxy", url.address.text()});
  if (!url.login.empty()) {
    options.arguments.insert(options.arguments.end(), {"--proxy-login", "/dev/stdin"});
    options.input = url.login;
  }
}

// The service there gets every flag but those that are dealt with here, and a copy of each FILE.
int serve_on_emulated_host(ServeFlags& flags, const Path& home, const Path& socket) {
  constexpr std::array kForThisMachine = {"--config",         "--emulated",   "--end-with-parent",
                                          "--ready-fd",       "--socket",     "--listen",
                                          "--preview-listen", "--e2b-listen", "--console-listen",
                                          "--proxy",          "--proxy-login"};
  emulator::EmulatedServiceOptions options{.home = home, .socket = socket};
  for (auto [flag, value_name, value] : flags.given) {
    if (std::ranges::count(kForThisMachine, flag) > 0) {
      continue;
    }
    if (value_name == "FILE") {
      // Not the canonical path: a link may come to lead to a new certificate.
      value = options.files.emplace_back(std::filesystem::absolute(value));
    }
    options.arguments.push_back(flag);
    if (!value_name.empty()) {
      options.arguments.push_back(value);
    }
  }
  if (const std::string proxy = flags.site.site().proxy; !proxy.empty()) {
    pass_proxy(proxy, options);
  }
  if (flags.listen) {
    options.listen_flags.push_back({"--listen", *flags.listen});
  }
  options.listen_flags.push_back({"--console-listen", flags.console_listen.value_or("")});
  for (const DomainFlags* const site : {&flags.previews, &flags.e2b}) {
    options.listen_flags.push_back({site->flag("listen"), site->listen.value_or("")});
  }
  if (flags.e2b_on_demand) {
    options.arguments.emplace_back("--e2b-on-demand");
  }
  options.on_ready = [&] { flags.readiness.announce(); };
  return emulator::serve_emulated(options);
}

std::unique_ptr<host::MonitorCgroup> set_up_cgroup(const Path& home, const Log& log) {
  std::string reason = "no cgroup is delegated; see `hutch doctor`";
  try {
    if (const std::optional<Path> delegated = host::find_delegated_cgroup()) {
      return std::make_unique<host::MonitorCgroup>(*delegated, home);
    }
  } catch (const Error& error) {
    reason = error.what();
  }
  log(LogLevel::kWarning, "no_cgroup", {{"reason", reason}});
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
  const std::unique_ptr<host::MonitorCgroup> cgroup = is_local ? set_up_cgroup(home, log) : nullptr;
  Home::Backends backends;
  if (is_local) {
    home_options.network.spare_links = kSpareLinks;
    home_options.cgroup = cgroup ? cgroup->path() : Path();
  } else {
    backends = flags.cluster.apply(home_options);
  }

  api::ServiceOptions options{.allowed_origins = flags.origins,
                              .host_kind = std::string(emulator::host_kind()),
                              .log = log};
  if (flags.certificate && flags.key) {
    options.tls = http::watch_certificate(*flags.certificate, *flags.key, log);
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
  if (!flags.file.empty()) {
    Log::to_stderr()(LogLevel::kInfo, "flags_read", {{"file", flags.file}});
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
