#include "network/hub.h"

#include <csignal>

#include "base/codec.h"
#include "base/fail.h"
#include "base/text.h"
#include "network/policy/closed_ranges.h"
#include "network/proxy/upstream_proxy.h"
#include "network/secrets/certificates.h"
#include "network/tunnel/tunnel.h"

namespace hutch::network {
namespace {

std::vector<Address> parse_name_servers(const Site& site) {
  std::vector<Address> servers;
  for (const std::string& text : site.name_servers) {
    const std::optional<Address> server = Address::parse(trim(text));
    if (!server) {
      fail(ErrorCode::kInvalidArgument, "a name server is given by its address, and not as {}",
           quote(text));
    }
    servers.push_back(*server);
  }
  return servers;
}

std::vector<Rule> parse_closed(const Site& site) {
  std::vector<Rule> rules;
  for (const std::string& text : site.closed) {
    if (rules.emplace_back(text).is_by_name()) {
      fail(ErrorCode::kInvalidArgument,
           "only addresses and ranges can be closed to all sandboxes, and {} is a name",
           quote(text));
    }
  }
  return rules;
}

HubOptions with_clean_roots(HubOptions options) {
  if (std::string& roots = options.site.proxy_ca_roots; !roots.empty()) {
    roots = clean_certificates(roots);
  }
  return options;
}

}  // namespace

void check_site(const Site& site) {
  parse_name_servers(site);
  parse_closed(site);
  const TenantLimits limits(site);
  const NoProxyList no_proxy(site.no_proxy);
  if (!site.proxy.empty()) {
    ProxyUrl::parse(site.proxy);
  }
}

Hub::Hub(HubOptions options)
    : options_(with_clean_roots(std::move(options))),
      name_servers_(parse_name_servers(options_.site)),
      closed_(parse_closed(options_.site)),
      tenant_limits_(options_.site),
      upstream_proxy_(options_.site.proxy.empty()
                          ? nullptr
                          : std::make_unique<UpstreamProxy>(options_.site, options_.log)),
      vault_(
          options_.site.key_file.empty() ? options_.folder / "key" : Path(options_.site.key_file),
          options_.folder / "key.check", [this] { return sealed_files(); }),
      secrets_(vault_, options_.folder / "secrets"),
      authority_(vault_, options_.folder / "authority"),
      links_(options_.helper, options_.site.spare_links),
      secret_proxy_(secrets_, authority_),
      thread_([this] { run_loop(); }) {}

Hub::~Hub() {
  loop_.stop();
}

Refusal Hub::judge(const Endpoint& endpoint) const {
  for (const Rule& rule : closed_) {
    if (rule.matches_address(final_address(endpoint.address)) && rule.matches_port(endpoint.port)) {
      return fmt::format("the service's operator has closed {}", rule.text());
    }
  }
  return std::nullopt;
}

// They apply with no proxy too, since a firewall may intercept TLS unasked.
std::string Hub::site_roots() const {
  return options_.site.proxy_ca_roots;
}

std::vector<SealedFile> Hub::sealed_files() const {
  std::vector<SealedFile> files = secrets_.files();
  files.push_back(authority_.sealed_file());
  return files;
}

void Hub::run_loop() {
  // Block signals in this thread: splice(2) has no MSG_NOSIGNAL, and a library must not change how
  // the whole program handles SIGPIPE.
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  for (;;) {
    try {
      loop_.run();
      return;
    } catch (const std::exception& error) {
      options_.log(LogLevel::kError, "gateway_error", {{"error", error.what()}});
    }
  }
}

std::shared_ptr<Hub::Tunnels> Hub::tunnels_of(const TunnelConfig& config) {
  const std::lock_guard lock(tunnels_mutex_);
  std::erase_if(tunnels_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Tunnels>& known = tunnels_[encode(config)];
  std::shared_ptr<Tunnels> tunnels = known.lock();
  if (!tunnels) {
    known = tunnels = std::make_shared<Tunnels>();
  }
  return tunnels;
}

std::shared_ptr<Tunnel> Hub::open_tunnel(const Profile& profile) {
  if (!profile.tunnel()) {
    return nullptr;
  }
  const Settings& settings = profile.settings();
  const bool is_limited = tenant_limits_.apply_to(settings) && !settings.granted.tunnel;
  const std::shared_ptr<Tunnels> tunnels = tunnels_of(*profile.tunnel());
  const std::lock_guard lock(tunnels->mutex);
  std::erase_if(tunnels->open, std::mem_fn(&std::weak_ptr<Tunnel>::expired));
  for (const std::weak_ptr<Tunnel>& known : tunnels->open) {
    if (std::shared_ptr<Tunnel> tunnel = known.lock();
        tunnel && tunnel->can_be_shared(is_limited)) {
      return tunnel;
    }
  }
  // The deleter keeps `tunnels` until the tunnel ends, and no longer, since `tunnels` keeps it.
  auto delete_on_loop = [this, kept = tunnels](Tunnel* unused) mutable {
    loop_.post([unused, kept = std::move(kept)] { delete unused; });
  };
  std::shared_ptr<Tunnel> tunnel(new Tunnel(*this, *profile.tunnel(), is_limited), delete_on_loop);
  tunnels->open.push_back(tunnel);
  return tunnel;
}

}  // namespace hutch::network
