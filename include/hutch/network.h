#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

// The plain values that go into a sandbox's network and come out of it.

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

// What the administrator set on a tenant's sandbox, and so may lead to closed addresses.
struct Grants {
  // Some of the allow rules.
  std::vector<std::string> rules;
  // The WireGuard file's Endpoint and DNS.
  bool tunnel = false;

  bool operator==(const Grants&) const = default;
  static void fields(auto& self, auto& codec) { codec(self.rules, self.tunnel); }
};

struct Settings {
  Mode mode = Mode::kPublic;
  // Rules such as "*.example.com", "example.com:443" or "10.0.0.0/8". A denial always wins.
  std::vector<std::string> allow;
  std::vector<std::string> deny;

  // Keys in the SecretStore. Each becomes an environment variable that holds a placeholder.
  std::vector<std::string> secrets;
  // Whose secrets they are.
  std::string secret_scope;

  // For TCP, and again for UDP.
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
  // `granted` travels at the end of a cluster's messages, where an older peer ignores it.
  static void fields(auto& self, auto& codec) {
    codec(self.mode, self.allow, self.deny, self.secrets, self.secret_scope, self.max_connections,
          self.bytes_per_second, self.ca_roots, self.wireguard);
  }
};

// What an owner sets for all its sandboxes.
struct Site {
  // The key under which secrets are encrypted. If it is missing, it is made when it is first
  // needed. By default it lies beside them.
  std::string key_file;
  // Addresses. By default, those of the host's resolv.conf.
  std::vector<std::string> name_servers;
  // Addresses and ranges on the host's own network that no sandbox's rule can open.
  std::vector<std::string> closed;
  // How many links to keep ready.
  size_t spare_links = 0;
  // The `secret_scope` of the administrator's sandboxes. A sandbox with any other that is not empty
  // is a tenant's, whose rules open no closed address. If this is empty, there are no tenants.
  std::string administrator = {};
  // The closed addresses and ranges that a tenant's rules may open all the same.
  std::vector<std::string> open = {};
};

// Payload that the gateway carried, as seen from the guest.
struct Traffic {
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;

  bool operator==(const Traffic&) const = default;
};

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
