#include "cli/site_flags.h"

#include <fcntl.h>

#include "base/file.h"
#include "network/hub.h"
#include "network/proxy/proxy_settings.h"
#include "network/secrets/certificates.h"
#include "service/fleet/tenant.h"

namespace hutch::cli {

SiteFlags::SiteFlags(CommandLine& line) {
  using network::Site;
  // Each value is checked as it comes, so that an error can name its flag, and its line in a file.
  const auto adding_to = [this](std::vector<std::string> Site::* list) {
    return [this, list](const std::string& value) {
      Site alone;
      alone.*list = {value};
      network::check_site(alone);
      (site_.*list).push_back(value);
    };
  };
  const auto set_key = [this](const std::string& file) {
    // Throws if the file is missing. Otherwise a mistyped path would get a new key made there.
    open_file(file, O_RDONLY);
    site_.key_file = file;
  };
  const auto set_proxy = [this](const std::string& url) {
    network::check_site({.proxy = url});
    site_.proxy = url;
  };
  const auto set_login = [this](const std::string& file) {
    proxy_login_ = network::parse_login_file(read_file(file));
  };
  const auto set_roots = [this](const std::string& file) {
    site_.proxy_ca_roots = network::clean_certificates(read_file(file));
  };
  line.option("--name-server", "ADDRESS", adding_to(&Site::name_servers),
              "Resolve sandboxes' names here (as resolv.conf says)");
  line.option("--close", "RANGE", adding_to(&Site::closed),
              "Let no sandbox's rule open these addresses; may be repeated");
  line.option("--open", "RANGE", adding_to(&Site::open),
              "Let tenants' rules open these closed addresses; may be repeated");
  line.option("--secrets-key", "FILE", set_key,
              "32 random bytes to encrypt secrets with (network/key in HUTCH_HOME)");
  line.option("--proxy", "URL", set_proxy,
              "Send sandboxes' connections and image pulls through this HTTP proxy");
  line.option("--proxy-login", "FILE", set_login,
              "The proxy's USER:PASSWORD, which `ps` would show in a URL");
  line.option("--no-proxy", "HOSTS", adding_to(&Site::no_proxy),
              "Reach these domains and ranges directly; may be repeated");
  line.flag("--proxy-dns", site_.proxy_dns,
            "Leave the names that this host cannot resolve to the proxy and its rules");
  line.option("--proxy-ca-roots", "FILE", set_roots,
              "Trust these PEM certificates, for a proxy that intercepts TLS");
}

network::Site SiteFlags::site() const {
  network::Site site = site_;
  site.administrator = Tenant::administrator().name;
  if (!site.proxy.empty() && !proxy_login_.empty()) {
    site.proxy =
        network::ProxyUrl{network::ProxyUrl::parse(site.proxy).address, proxy_login_}.text();
  }
  return site;
}

}  // namespace hutch::cli
