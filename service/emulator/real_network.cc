#include "service/emulator/real_network.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>

#include <array>
#include <memory>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::emulator {
namespace {

bool is_in(in_addr address, const char* network, int length) {
  return (ntohl(address.s_addr ^ ::inet_addr(network)) >> (32 - length)) == 0;
}

bool is_loopback(in_addr address) {
  return is_in(address, "127.0.0.0", 8);
}

bool is_private(in_addr address) {
  return is_in(address, "10.0.0.0", 8) || is_in(address, "100.64.0.0", 10) ||
         is_in(address, "172.16.0.0", 12) || is_in(address, "192.168.0.0", 16);
}

std::string text_of(in_addr address) {
  std::array<char, INET_ADDRSTRLEN> text{};
  return ::inet_ntop(AF_INET, &address, text.data(), text.size());
}

}  // namespace

std::set<std::string> public_addresses() {
  ifaddrs* first = nullptr;
  check(::getifaddrs(&first), "list this machine's addresses");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, ::freeifaddrs);
  std::set<std::string> addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) {
      continue;
    }
    const in_addr address = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr;
    if (!is_loopback(address) && !is_private(address)) {
      addresses.insert(text_of(address));
    }
  }
  return addresses;
}

// The emulated host has a loopback of its own, and takes the real machine's public addresses too.
// QEMU shows the real machine's loopback at 10.0.2.2.
std::string seen_from_emulated_host(const std::string& host) {
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, &hints, &first) != 0) {
    return host;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, ::freeaddrinfo);
  const in_addr address = reinterpret_cast<const sockaddr_in*>(first->ai_addr)->sin_addr;
  return is_loopback(address) || public_addresses().contains(text_of(address)) ? "10.0.2.2" : host;
}

// QEMU's name server, 10.0.2.3, forwards queries to the real machine's first name server. That is
// the only way to reach a server that runs on the real machine itself. Other servers are asked
// directly, and come first, because QEMU's forwarding fails once a DHCP client replaces
// /etc/resolv.conf with a new file, which Landlock does not let QEMU read.
std::string emulated_resolv_conf(std::string_view real,
                                 const std::set<std::string>& own_addresses) {
  constexpr std::string_view kKey = "nameserver";
  std::string text;
  for (const std::string_view line : split(real, '\n')) {
    const std::string server(line.starts_with(kKey) ? trim(line.substr(kKey.size())) : "");
    in_addr address{};
    if (::inet_pton(AF_INET, server.c_str(), &address) != 1) {
      continue;
    }
    if (is_loopback(address) || own_addresses.contains(server)) {
      break;
    }
    text += fmt::format("nameserver {}\n", server);
  }
  return text + "nameserver 10.0.2.3\n";
}

// systemd-resolved and NetworkManager replace the file in a folder of their own.
Path resolver_settings() {
  std::error_code missing;
  const Path file = std::filesystem::canonical("/etc/resolv.conf", missing);
  const Path folder = file.parent_path();
  return folder == "/run/systemd/resolve" || folder == "/run/NetworkManager" ? folder : file;
}

}  // namespace hutch::emulator
