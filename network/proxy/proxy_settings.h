#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/tcp_address.h"
#include "network/policy/rule.h"

// The operator's words about the upstream proxy, as the http_proxy and no_proxy variables have
// them.

namespace hutch::network {

struct ProxyUrl {
  http::TcpAddress address;
  // USER:PASSWORD, or empty.
  std::string login;

  // Takes [http://][USER:PASSWORD@]HOST[:PORT][/]. Throws kInvalidArgument, and repeats nothing of
  // the text, since any part of a mistyped URL may be the password.
  static ProxyUrl parse(std::string_view text);
  // With the login.
  std::string text() const;
};

// Takes the one line USER:PASSWORD, with nothing escaped. Throws as ProxyUrl::parse() does.
std::string parse_login_file(std::string_view text);

// The destinations that are dialled without the proxy.
class NoProxyList {
 public:
  // Each text is a list of rules, with commas or spaces between them. As in no_proxy, a name stands
  // for the names below it too, and may begin with a dot. Throws kInvalidArgument.
  explicit NoProxyList(const std::vector<std::string>& texts);

  bool has(const Endpoint& endpoint) const;
  // With no port, any port will do.
  bool has(std::string_view name, std::optional<uint16_t> port) const;

 private:
  std::vector<Rule> rules_;
};

}  // namespace hutch::network
