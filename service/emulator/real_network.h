#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/file.h"

// What an emulated host must know of the real machine's network. QEMU carries only IPv4.

namespace hutch::emulator {

// The real machine's addresses, less the loopback and private ones, which sandboxes cannot reach
// anyway.
std::set<std::string> public_addresses();

// A name or an address by which the emulated host reaches `host`, which may be the real machine.
std::string seen_from_emulated_host(const std::string& host);

// The emulated host's resolv.conf, given the real machine's and its public_addresses().
std::string emulated_resolv_conf(std::string_view real, const std::set<std::string>& own_addresses);

// What QEMU must read to find the real machine's name server. Empty if there is nothing.
Path resolver_settings();

}  // namespace hutch::emulator
