#include "cli/preview_flags.h"

#include "base/text.h"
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
    throw UsageError("--preview-domain: " + quote(text) + " is not DOMAIN or DOMAIN:PORT");
  }
  return {*name, port};
}

uint16_t take_port(uint16_t wanted) try {
  return http::local_port(http::listen_tcp("127.0.0.1", wanted).get());
} catch (const Error&) {
  return http::local_port(http::listen_tcp("127.0.0.1", 0).get());
}

}  // namespace

PreviewFlags::PreviewFlags(CommandLine& line) {
  line.option("--preview-listen", "HOST:PORT", listen, "Serve previews here");
  line.option("--preview-domain", "DOMAIN[:PORT]", domain,
              "Previews are HTTPS under this domain (plain HTTP under localhost)");
  line.option("--preview-cert", "FILE", certificate, "The PEM certificate chain for *.DOMAIN");
  line.option("--preview-key", "FILE", key, "Its PEM private key");
}

void PreviewFlags::check(const CommandLine& line, bool allows_plain) const {
  if (certificate.has_value() != key.has_value() || (certificate && !domain)) {
    line.refuse("--preview-cert and --preview-key go together, and with --preview-domain");
  }
  if (domain && !listen) {
    line.refuse("--preview-domain needs --preview-listen");
  }
  if (domain) {
    parse_domain(*domain);
  }
  if (listen && !http::TcpAddress::parse(*listen).is_loopback() && !certificate && !allows_plain) {
    line.refuse(
        "previews and their tokens would cross the network in the clear; give --preview-domain, "
        "--preview-cert and --preview-key");
  }
}

void PreviewFlags::apply(api::ServiceOptions& options) const {
  if (!listen) {
    return;
  }
  if (certificate && key) {
    options.preview_tls = http::TlsContext::server(*certificate, *key);
  }
  const http::TcpAddress address = http::TcpAddress::parse(*listen);
  options.preview_socket = http::listen_tcp(address.host, address.port);
  api::PreviewSite site{.port = http::local_port(options.preview_socket.get())};
  if (domain) {
    const auto [name, port] = parse_domain(*domain);
    // With no certificate, a proxy in front ends TLS, by default on port 443.
    site = {.is_https = true, .domain = name, .port = port.value_or(certificate ? site.port : 443)};
  }
  options.previews = site;
}

std::string local_preview_address(const Path& home) {
  const Path file = home / "preview.port";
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

}  // namespace hutch::cli
