#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

// The settings of a sandbox's network, and what the network reports.

namespace hutch::network {

enum class Mode : uint8_t {
  // Public addresses, and whatever else `allow` names.
  kPublic,
  // Only what `allow` names.
  kAllowList,
  kNone,
};

inline constexpr size_t kMaxRules = 1024;
inline constexpr size_t kMaxSecretsPerSandbox = 64;
inline constexpr uint32_t kMaxConnections = 16384;
inline constexpr uint64_t kMinBytesPerSecond = 1024;

// The parts of a tenant's settings that the administrator set. Only these may lead to closed
// addresses: the host, private ranges and metadata services.
struct Grants {
  // A subset of Settings::allow.
  std::vector<std::string> rules;
  // Whether the Endpoint and DNS of Settings::wireguard are the administrator's.
  bool tunnel = false;

  bool operator==(const Grants&) const = default;
  static void fields(auto& self, auto& codec) { codec(self.rules, self.tunnel); }
};

// The network policy and limits of one sandbox.
struct Settings {
  Mode mode = Mode::kPublic;
  // Rules such as "*.example.com", "example.com:443" or "10.0.0.0/8". A denial always wins.
  std::vector<std::string> allow;
  std::vector<std::string> deny;

  // Keys in Home::secrets(). Each becomes an environment variable that holds a placeholder, which
  // the gateway replaces with the value in requests to the secret's hosts.
  std::vector<std::string> secrets;
  // The scope that those keys are stored under. The service uses the tenant's name.
  std::string secret_scope;

  // The limit applies to TCP and to UDP separately.
  uint32_t max_connections = 1024;
  // For each direction. Zero means no limit.
  uint64_t bytes_per_second = 0;

  // PEM certificates that the guest and the gateway trust beside the usual roots.
  std::string ca_roots;
  // The text of a wg-quick file.
  std::string wireguard;

  // Only a service with tenants uses these.
  Grants granted = {};

  bool operator==(const Settings&) const = default;
  // `granted` is left out: a cluster appends it to its messages, where an older peer ignores it.
  static void fields(auto& self, auto& codec) {
    codec(self.mode, self.allow, self.deny, self.secrets, self.secret_scope, self.max_connections,
          self.bytes_per_second, self.ca_roots, self.wireguard);
  }
};

// The network settings that all the sandboxes of a Home share.
struct Site {
  // The file of the key that encrypts secrets. If it is missing, it is made when it is first
  // needed. By default, network/key in the Home.
  std::string key_file;
  // The addresses of the DNS servers to ask. By default, those of the host's resolv.conf.
  std::vector<std::string> name_servers;
  // Addresses and ranges on the host's own network that no sandbox's rule can open.
  std::vector<std::string> closed;
  // How many network namespaces, each with its TAP device, to keep ready for new sandboxes.
  size_t spare_links = 0;
  // The `secret_scope` of the administrator's sandboxes. A sandbox with another scope, unless that
  // scope is empty, is a tenant's, and its rules open no closed address. If `administrator` is
  // empty, there are no tenants.
  std::string administrator = {};
  // The closed addresses and ranges that a tenant's rules may open nevertheless.
  std::vector<std::string> open = {};

  // The HTTP proxy that sandboxes' connections and image pulls must go through, as
  // http://USER:PASSWORD@HOST:PORT. The login is optional. If this is empty, there is no proxy.
  std::string proxy = {};
  // The destinations that are dialled directly nevertheless, written as in the no_proxy variable.
  std::vector<std::string> no_proxy = {};
  // Leaves the names that the host cannot resolve to the proxy. Then only the proxy's own rules
  // keep such a name from leading to a closed address.
  bool proxy_dns = false;
  // PEM certificates of a proxy that intercepts TLS. Every guest trusts them, and so does the host.
  std::string proxy_ca_roots = {};
};

// Payload that the gateway carried, as seen from the guest.
struct Traffic {
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;

  bool operator==(const Traffic&) const = default;
};

// An attempt by the guest that the network policy refused.
struct Denial {
  // "tcp", "udp", "dns" or "https".
  std::string protocol;
  // These three are empty or zero where the attempt had none.
  std::string name;
  std::string address;
  uint16_t port = 0;
  std::string reason;

  // Repeats are counted, with the time of the last.
  uint64_t count = 1;
  std::chrono::system_clock::time_point time;
};

}  // namespace hutch::network
