#include "network/proxy/proxy_settings.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "http/url.h"

namespace hutch::network {
namespace {

constexpr uint16_t kDefaultProxyPort = 80;

std::string parse_proxy_login(std::string_view text) try {
  const std::string login = http::percent_decode(text);
  return login.empty() || login.find(':') != std::string::npos ? login : login + ":";
} catch (const Error&) {
  fail(ErrorCode::kInvalidArgument, "write a % in the proxy's login as %25");
}

std::optional<http::TcpAddress> parse_proxy_address(std::string_view text) try {
  const http::Url url = http::parse_url(fmt::format("http://{}", text));
  if ((!parse_host_name(url.host) && !Address::parse(url.host)) || url.port == 0 ||
      url.path.size() > 1 || text.find_first_of("?#") != std::string_view::npos) {
    return std::nullopt;
  }
  return http::TcpAddress{url.host, url.port.value_or(kDefaultProxyPort)};
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

ProxyUrl ProxyUrl::parse(std::string_view text) {
  constexpr std::string_view kScheme = "http://";
  text = trim(text);
  if (to_lower(text.substr(0, kScheme.size())) == kScheme) {
    text.remove_prefix(kScheme.size());
  } else if (text.find("://") != std::string_view::npos) {
    fail(ErrorCode::kInvalidArgument,
         "the proxy's URL must begin with http://, which serves HTTPS sites too. TLS to the proxy "
         "and SOCKS are not supported");
  }
  ProxyUrl url;
  // The last @, so that a password may have any character but % unescaped.
  if (const size_t at = text.rfind('@'); at != std::string_view::npos) {
    url.login = parse_proxy_login(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  const std::optional<http::TcpAddress> address = parse_proxy_address(text);
  if (!address) {
    fail(ErrorCode::kInvalidArgument,
         "the proxy's URL must have the form http://HOST:PORT or http://USER:PASSWORD@HOST:PORT");
  }
  url.address = *address;
  return url;
}

std::string ProxyUrl::text() const {
  return fmt::format("http://{}{}{}", http::percent_encode(login), login.empty() ? "" : "@",
                     address.text());
}

std::string parse_login_file(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::string_view kNotInLogin("\r\n\0", 3);
  text.remove_prefix(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  if (text.find(':') == std::string_view::npos ||
      text.find_first_of(kNotInLogin) != std::string_view::npos) {
    fail(ErrorCode::kInvalidArgument, "the file must hold the one line USER:PASSWORD, in UTF-8");
  }
  return std::string(text);
}

NoProxyList::NoProxyList(const std::vector<std::string>& texts) {
  std::string all = join(texts, ",");
  std::ranges::replace(all, ' ', ',');
  for (std::string_view entry : split(all, ',')) {
    entry.remove_prefix(entry.starts_with('.') ? 1 : 0);
    if (rules_.emplace_back(entry).is_by_name() && !entry.starts_with('*')) {
      rules_.emplace_back(fmt::format("*.{}", entry));
    }
  }
}

bool NoProxyList::has(const Endpoint& endpoint) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    return rule.matches_address(endpoint.address) && rule.matches_port(endpoint.port);
  });
}

bool NoProxyList::has(std::string_view name, std::optional<uint16_t> port) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    return rule.is_by_name() && rule.matches_name(name) && (!port || rule.matches_port(*port));
  });
}

}  // namespace hutch::network
