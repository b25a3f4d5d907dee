#include "network/tunnel/config.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "http/json.h"
#include "network/policy/closed_ranges.h"
#include "network/policy/rule.h"

namespace hutch::network {
namespace {

constexpr size_t kMaxFileSize = 64 * kKiB;
constexpr size_t kMaxPeers = 32;
constexpr size_t kMaxRanges = 1024;
constexpr size_t kKeySize = 32;
constexpr size_t kKeyTextSize = 44;
constexpr std::array kHooks = {"preup", "postup", "predown", "postdown"};
// These arrange a host's own interface and routes, and the tunnel has a namespace to itself.
constexpr std::array kIgnored = {"listenport", "fwmark", "table", "saveconfig"};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> why, Args&&... args) {
  fail(ErrorCode::kInvalidArgument, why, std::forward<Args>(args)...);
}

std::string parse_key(std::string_view value) {
  std::string key = value.size() == kKeyTextSize ? http::from_base64(value) : "";
  if (key.size() != kKeySize) {
    refuse("a key is 44 characters of base64, as `wg genkey` prints");
  }
  return key;
}

uint16_t parse_number(std::string_view value, uint16_t least) {
  const std::optional<uint16_t> number = parse_integer<uint16_t>(value);
  if (!number || *number < least) {
    refuse("expected a number from {} to {}", least, UINT16_MAX);
  }
  return *number;
}

class Parser {
 public:
  void read_line(std::string_view line);
  TunnelConfig finish();

 private:
  enum class Section : uint8_t { kNone, kInterface, kPeer };

  void start_section(const std::string& heading);
  void read_interface_field(const std::string& field, std::string_view value);
  void read_peer_field(const std::string& field, std::string_view value);
  void read_endpoint(std::string_view value);
  void append_ranges(std::vector<Prefix>& ranges, std::string_view value);

  TunnelConfig config_;
  Section section_ = Section::kNone;
  size_t range_count_ = 0;
};

void Parser::read_line(std::string_view line) {
  if (line.starts_with('[')) {
    start_section(to_lower(line));
    return;
  }
  const size_t equals = line.find('=');
  if (section_ == Section::kNone || equals == std::string_view::npos) {
    refuse("expected [Interface], [Peer], or under them Field = value");
  }
  const std::string field = to_lower(trim(line.substr(0, equals)));
  const std::string_view value = trim(line.substr(equals + 1));
  if (std::ranges::count(kHooks, field) > 0) {
    refuse("{} would run a command on the host, which Hutch never does. Remove the line",
           trim(line.substr(0, equals)));
  }
  if (section_ == Section::kInterface) {
    read_interface_field(field, value);
  } else {
    read_peer_field(field, value);
  }
}

void Parser::start_section(const std::string& heading) {
  if (heading == "[interface]") {
    section_ = Section::kInterface;
  } else if (heading != "[peer]") {
    refuse("the sections are [Interface] and [Peer]");
  } else if (config_.peers.size() == kMaxPeers) {
    refuse("a tunnel has at most {} peers", kMaxPeers);
  } else {
    section_ = Section::kPeer;
    config_.peers.emplace_back();
  }
}

void Parser::read_interface_field(const std::string& field, std::string_view value) {
  if (field == "privatekey") {
    config_.private_key = parse_key(value);
  } else if (field == "address") {
    append_ranges(config_.addresses, value);
  } else if (field == "mtu") {
    config_.mtu = parse_number(value, 576);
  } else if (field == "dns") {
    // As in wg-quick, a name here is a search domain. The guest has none.
    for (const std::string_view item : split(value, ',')) {
      if (const std::optional<Address> server = Address::parse(item)) {
        config_.name_servers.push_back(*server);
      } else if (!parse_host_name(item)) {
        refuse("DNS takes addresses and search domains");
      }
    }
  } else if (std::ranges::count(kIgnored, field) == 0) {
    refuse("[Interface] has no such field. It takes PrivateKey, Address, DNS and MTU");
  }
}

void Parser::read_peer_field(const std::string& field, std::string_view value) {
  TunnelPeer& peer = config_.peers.back();
  if (field == "publickey") {
    peer.public_key = parse_key(value);
  } else if (field == "presharedkey") {
    peer.preshared_key = parse_key(value);
  } else if (field == "allowedips") {
    append_ranges(peer.allowed, value);
  } else if (field == "endpoint") {
    read_endpoint(value);
  } else if (field == "persistentkeepalive") {
    peer.keepalive_seconds = to_lower(value) == "off" ? 0 : parse_number(value, 0);
  } else {
    refuse(
        "[Peer] has no such field. It takes PublicKey, PresharedKey, AllowedIPs, Endpoint and "
        "PersistentKeepalive");
  }
}

void Parser::read_endpoint(std::string_view value) {
  const size_t colon = value.rfind(':');
  std::string_view host = value.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  if (colon == std::string_view::npos || !(Address::parse(host) || parse_host_name(host))) {
    refuse("an Endpoint is HOST:PORT");
  }
  config_.peers.back().endpoint_host = host;
  config_.peers.back().endpoint_port = parse_number(value.substr(colon + 1), 1);
}

void Parser::append_ranges(std::vector<Prefix>& ranges, std::string_view value) {
  for (const std::string_view item : split(value, ',')) {
    const std::optional<Prefix> range = Prefix::parse(item);
    if (!range) {
      refuse("expected addresses such as 10.8.0.2/24, with commas between them");
    }
    if (++range_count_ > kMaxRanges) {
      refuse("a tunnel has at most {} addresses and ranges", kMaxRanges);
    }
    ranges.push_back(*range);
  }
}

TunnelConfig Parser::finish() {
  const auto require = [](bool present, std::string_view part, std::string_view field) {
    if (!present) {
      refuse("wireguard: {} has no {}", part, field);
    }
  };
  require(!config_.private_key.empty(), "[Interface]", "PrivateKey");
  require(!config_.addresses.empty(), "[Interface]", "Address");
  require(!config_.peers.empty(), "the file", "[Peer]");
  size_t number = 0;
  for (const TunnelPeer& peer : config_.peers) {
    const std::string part = fmt::format("[Peer] number {}", ++number);
    require(!peer.public_key.empty(), part, "PublicKey");
    require(!peer.allowed.empty(), part, "AllowedIPs");
    require(!peer.endpoint_host.empty(), part, "Endpoint");
  }
  return std::move(config_);
}

}  // namespace

bool TunnelConfig::carries_some_of(const Prefix& range) const {
  const auto overlaps = [&](const Prefix& allowed) {
    return allowed.contains(range) || range.contains(allowed);
  };
  return !is_loopback(range.address) && std::ranges::any_of(peers, [&](const TunnelPeer& peer) {
    return std::ranges::any_of(peer.allowed, overlaps);
  });
}

TunnelConfig parse_tunnel_config(std::string_view text) {
  if (text.size() > kMaxFileSize) {
    fail(ErrorCode::kLimitExceeded, "wireguard: the file is over the limit of {}",
         format_size(kMaxFileSize));
  }
  if (constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
      text.starts_with(kByteOrderMark)) {
    text.remove_prefix(kByteOrderMark.size());
  }
  Parser parser;
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line = trim(line.substr(0, line.find('#')));
    try {
      if (!line.empty()) {
        parser.read_line(line);
      }
    } catch (const Error& error) {
      refuse("wireguard, line {}: {}", number, error.what());
    }
  }
  return parser.finish();
}

}  // namespace hutch::network
