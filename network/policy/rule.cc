#include "network/policy/rule.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::network {
namespace {

// RFC 1035, section 2.3.4.
constexpr size_t kMaxNameSize = 253;
constexpr size_t kMaxLabelSize = 63;
constexpr size_t kMaxRuleSize = 300;
constexpr auto kNotFound = std::string_view::npos;

bool is_label(std::string_view label) {
  return !label.empty() && label.size() <= kMaxLabelSize &&
         label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == kNotFound;
}

}  // namespace

std::optional<std::string> parse_host_name(std::string_view text) {
  if (text.ends_with('.')) {
    text.remove_suffix(1);
  }
  if (text.size() > kMaxNameSize) {
    return std::nullopt;
  }
  std::string name = to_lower(text);
  std::string_view rest = name;
  for (size_t dot = rest.find('.'); dot != kNotFound; dot = rest.find('.')) {
    if (!is_label(rest.substr(0, dot))) {
      return std::nullopt;
    }
    rest.remove_prefix(dot + 1);
  }
  // No top-level domain is a number, so 10.0.0.256 is a mistyped address.
  if (!is_label(rest) || rest.find_first_not_of("0123456789") == kNotFound) {
    return std::nullopt;
  }
  return name;
}

Rule::Rule(std::string_view text) : text_(trim(text)) {
  if (text_.size() > kMaxRuleSize) {
    fail(ErrorCode::kInvalidArgument, "a rule has at most {} characters", kMaxRuleSize);
  }
  std::string_view hosts = text_;
  if (hosts.find("://") != kNotFound) {
    refuse("give the host alone, without a scheme or a path");
  }
  // An IPv6 address has colons of its own, so it takes a port only in brackets.
  const size_t colon = hosts.rfind(':');
  const bool has_ports =
      colon != kNotFound && (hosts.find(':') == colon || hosts[colon - 1] == ']');
  if (has_ports) {
    parse_ports(hosts.substr(colon + 1));
    hosts = hosts.substr(0, colon);
  }
  if (hosts.starts_with('[') && hosts.ends_with(']')) {
    hosts = hosts.substr(1, hosts.size() - 2);
  }
  parse_hosts(hosts);
}

void Rule::parse_hosts(std::string_view hosts) {
  if (hosts == "*") {
    return;
  }
  prefix_ = Prefix::parse(hosts);
  if (prefix_) {
    const Prefix network{prefix_->address.truncated(prefix_->length), prefix_->length};
    if (network != *prefix_) {
      refuse(fmt::format("write {} for the range, or {} for the one address", network.text(),
                         prefix_->address.text()));
    }
    return;
  }
  const bool is_wildcard = hosts.starts_with("*.");
  const std::optional<std::string> name = parse_host_name(hosts.substr(is_wildcard ? 2 : 0));
  if (name) {
    name_ = is_wildcard ? "." + *name : *name;
  } else if (std::ranges::any_of(hosts, [](unsigned char letter) { return letter > 0x7f; })) {
    refuse("write an international name in its xn-- form");
  } else {
    refuse(
        "it takes a form such as example.com, *.example.com, 203.0.113.7 or 10.0.0.0/8, "
        "and may end in :PORT");
  }
}

void Rule::parse_ports(std::string_view ports) {
  const size_t dash = ports.find('-');
  const auto first = parse_integer<uint16_t>(ports.substr(0, dash));
  const auto last = dash == kNotFound ? first : parse_integer<uint16_t>(ports.substr(dash + 1));
  if (!first || !last || *first == 0 || *first > *last) {
    refuse("after the colon comes a port from 1 to 65535, or a range such as 8000-8100");
  }
  first_port_ = *first;
  last_port_ = *last;
}

void Rule::refuse(std::string_view why) const {
  fail(ErrorCode::kInvalidArgument, "{} is not a rule: {}", quote(text_), why);
}

bool Rule::matches_name(std::string_view name) const {
  if (!is_by_name()) {
    return !prefix_;
  }
  return name_.starts_with('.') ? name.ends_with(name_) : name == name_;
}

bool Rule::matches_address(const Address& address) const {
  return prefix_ ? prefix_->contains(address) : !is_by_name();
}

bool Rule::covers(const Rule& other) const {
  if (other.first_port_ < first_port_ || other.last_port_ > last_port_) {
    return false;
  }
  if (prefix_) {
    return other.prefix_ && prefix_->contains(*other.prefix_);
  }
  return matches_name(other.name_);
}

bool Rule::opens(const Prefix& closed, const Address& address, std::optional<uint16_t> port) const {
  return prefix_ && closed.contains(*prefix_) && prefix_->contains(address) &&
         (!port || matches_port(*port));
}

}  // namespace hutch::network
