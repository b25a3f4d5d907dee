#include "cli/domain_flags.h"

#include "base/format.h"
#include "base/text.h"
#include "http/certificate_watch.h"
#include "http/socket.h"
#include "http/tcp_address.h"
#include "network/policy/rule.h"

namespace hutch::cli {

namespace {

struct Domain {
  std::string name;
  std::optional<uint16_t> port;
};

Domain parse_domain(std::string_view text) {
  // Accept "*.DOMAIN" too, which is how a certificate names the domain.
  const std::string_view rest = text.substr(text.starts_with("*.") ? 2 : 0);
  const size_t colon = rest.find(':');
  const std::optional<std::string> name = network::parse_host_name(rest.substr(0, colon));
  const auto port =
      colon == rest.npos ? std::nullopt : parse_integer<uint16_t>(rest.substr(colon + 1));
  if (!name || (colon != rest.npos && port.value_or(0) == 0)) {
    throw UsageError(quote(text) + " is not DOMAIN or DOMAIN:PORT");
  }
  return {*name, port};
}

uint16_t take_port(uint16_t wanted) try {
  return http::local_port(http::listen_tcp("127.0.0.1", wanted).get());
} catch (const Error&) {
  return http::local_port(http::listen_tcp("127.0.0.1", 0).get());
}

struct OpenSite {
  Fd socket;
  std::optional<http::TlsContext> tls;
  http::TcpAddress address;
  api::PreviewSite site;
};

OpenSite open_site(const DomainFlags& flags, const Log& log) {
  OpenSite open{.address = http::TcpAddress::parse(flags.listen.value())};
  if (flags.certificate && flags.key) {
    open.tls = http::watch_certificate(*flags.certificate, *flags.key, log);
  }
  open.socket = http::listen_tcp(open.address.host, open.address.port);
  open.site.port = open.address.port = http::local_port(open.socket.get());
  if (flags.domain) {
    const auto [name, port] = parse_domain(*flags.domain);
    // With no certificate, a proxy in front ends TLS, by default on port 443.
    open.site = {
        .is_https = true, .domain = name, .port = port.value_or(open.tls ? open.site.port : 443)};
  }
  return open;
}

}  // namespace

DomainFlags::DomainFlags(CommandLine& line, const std::string& name, const std::string& what)
    : name(name) {
  const auto set_domain = [this](const std::string& value) {
    parse_domain(value);
    domain = value;
  };
  line.option(flag("listen"), "HOST:PORT", address_setter(listen), "Serve " + what + " here");
  line.option(flag("domain"), "DOMAIN[:PORT]", set_domain,
              "Serve " + what + " by HTTPS under this domain (plain HTTP under localhost)");
  line.option(flag("cert"), "FILE", certificate, "The PEM certificate chain for *.DOMAIN");
  line.option(flag("key"), "FILE", key, "Its PEM private key");
}

std::string DomainFlags::flag(std::string_view ending) const {
  return fmt::format("--{}-{}", name, ending);
}

void DomainFlags::check(const CommandLine& line, bool allows_plain) const {
  if (certificate.has_value() != key.has_value() || (certificate && !domain)) {
    line.refuse(fmt::format("--{0}-cert and --{0}-key go together, and with --{0}-domain", name));
  }
  if (domain && !listen) {
    line.refuse(fmt::format("--{0}-domain needs --{0}-listen", name));
  }
  if (listen && !http::TcpAddress::parse(*listen).is_loopback() && !certificate && !allows_plain) {
    line.refuse(fmt::format(
        "tokens would cross the network in the clear; give --{0}-domain, --{0}-cert and --{0}-key",
        name));
  }
}

void DomainFlags::listen_by_default(const Path& home) {
  if (!listen) {
    listen = choose_loopback_address(home, name);
  }
}

std::string choose_loopback_address(const Path& home, const std::string& name) {
  const Path file = home / (name + ".port");
  const std::string last = std::filesystem::exists(file) ? read_file(file) : "";
  const std::string port = std::to_string(take_port(parse_integer<uint16_t>(last).value_or(0)));
  try {
    if (port != last) {
      replace_file(file, port, Durability::kCached);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The service must start on a full disk too, since stopping a sandbox is the remedy.
  }
  return "127.0.0.1:" + port;
}

void DomainFlags::serve_previews(api::ServiceOptions& options) const {
  if (listen) {
    OpenSite open = open_site(*this, options.log);
    options.preview_socket = std::move(open.socket);
    options.preview_tls = open.tls;
    options.previews = open.site;
  }
}

void DomainFlags::serve_e2b(api::ServiceOptions& options, bool is_on_demand) const {
  if (listen) {
    OpenSite open = open_site(*this, options.log);
    const std::string url = domain ? open.site.origin_of("api") : "http://" + open.address.text();
    options.e2b = {std::move(open.socket), open.tls, url, open.site, is_on_demand};
  }
}

}  // namespace hutch::cli
