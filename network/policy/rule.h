#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "network/address.h"

namespace hutch::network {

// In lower case and without a final dot. Nothing if the text is an address, or no host name.
std::optional<std::string> parse_host_name(std::string_view text);

// A set of hosts and a range of ports:
//   example.com    *.example.com:443    10.0.0.0/8    [2001:db8::1]:8000-8100    *:25
class Rule {
 public:
  // Throws kInvalidArgument, saying what is wrong with the text.
  explicit Rule(std::string_view text);

  // For messages.
  const std::string& text() const { return text_; }

  // Set for a rule that gives addresses.
  const std::optional<Prefix>& prefix() const { return prefix_; }
  // Whether the rule gives a name or a wildcard such as *.example.com. "*" is neither a name nor an
  // address.
  bool is_by_name() const { return !name_.empty(); }

  bool matches_name(std::string_view name) const;
  bool matches_address(const Address& address) const;
  bool matches_port(uint16_t port) const { return port >= first_port_ && port <= last_port_; }
  bool matches_every_port() const { return first_port_ == 0 && last_port_ == UINT16_MAX; }
  // Whether this rule matches everything that `other` matches.
  bool covers(const Rule& other) const;
  // Whether the rule opens `address`, which lies in the closed range `closed`. Only a prefix inside
  // that range does: a name does not, and nor does a wider prefix such as 0.0.0.0/0. With no port,
  // any port will do.
  bool opens(const Prefix& closed, const Address& address, std::optional<uint16_t> port) const;

 private:
  void parse_hosts(std::string_view hosts);
  void parse_ports(std::string_view ports);
  [[noreturn]] void refuse(std::string_view why) const;

  std::string text_;
  // With a leading dot, it stands for the names under it.
  std::string name_;
  std::optional<Prefix> prefix_;
  uint16_t first_port_ = 0;
  uint16_t last_port_ = UINT16_MAX;
};

}  // namespace hutch::network
