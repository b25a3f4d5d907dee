#include "sandbox/given_tap.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/if_tun.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "base/codec.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"

namespace hutch {
namespace {

// The first byte marks the address as locally administered, so that no real card has it.
constexpr std::string_view kMacPrefix = "\x02h";

uint32_t parse_ipv4(const std::string& text) {
  in_addr address{};
  if (::inet_pton(AF_INET, text.c_str(), &address) != 1) {
    fail(ErrorCode::kInvalidArgument, "{} is not an IPv4 address", quote(text));
  }
  return address.s_addr;
}

// Whether the device is a TAP that is up, and that some program has open.
bool has_carrier(ifreq device) {
  const Fd socket(check(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  const auto ask = [&](auto& question) {
    device.ifr_data = reinterpret_cast<char*>(&question);
    ::ioctl(socket.get(), SIOCETHTOOL, &device);
  };
  ethtool_drvinfo driver{.cmd = ETHTOOL_GDRVINFO};
  ethtool_value link{.cmd = ETHTOOL_GLINK};
  ask(driver);
  ask(link);
  return std::string_view(driver.bus_info) == "tap" && link.data != 0;
}

[[noreturn]] void fail_tap_in_use(const std::string& name) {
  fail(ErrorCode::kConflict, "the TAP device {} is in use; give each machine its own", quote(name));
}

}  // namespace

Fd open_tap(const std::string& name) {
  // For an unknown name, TUNSETIFF would create a new device that is connected to nothing.
  if (::if_nametoindex(name.c_str()) == 0) {
    fail(ErrorCode::kNotFound,
         "there is no network device {}; `ip tuntap add NAME mode tap` makes one", quote(name));
  }
  Fd tap = open_file("/dev/net/tun", O_RDWR);
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR;
  int result = ::ioctl(tap.get(), TUNSETIFF, &request);
  if (result < 0 && errno == EINVAL) {
    // A multi-queue device must be opened as one, and then works with a single queue. But it would
    // also take a second machine, and give each a part of the other's packets.
    if (has_carrier(request)) {
      fail_tap_in_use(name);
    }
    request.ifr_flags |= IFF_MULTI_QUEUE;
    result = ::ioctl(tap.get(), TUNSETIFF, &request);
  }
  if (result < 0 && errno == EINVAL) {
    fail(ErrorCode::kInvalidArgument,
         "{} is not a TAP device; `ip tuntap add NAME mode tap` makes one", quote(name));
  }
  if (result < 0 && errno == EBUSY) {
    fail_tap_in_use(name);
  }
  check(result, "open {} as a TAP device", quote(name));
  return tap;
}

SharedLink describe_link(const std::string& address, const std::string& router,
                         const std::vector<std::string>& name_servers) {
  const size_t slash = address.find('/');
  const auto length = parse_integer<uint8_t>(address.substr(slash + 1));
  if (slash == address.npos || !length || *length < 1 || *length > 32) {
    fail(ErrorCode::kInvalidArgument, "{} is not an address and its prefix, such as 10.0.0.2/24",
         quote(address));
  }
  const std::string own = address.substr(0, slash);
  const uint32_t own_bits = parse_ipv4(own);
  if (!router.empty() && uint64_t{ntohl(parse_ipv4(router) ^ own_bits)} >> (32 - *length) != 0) {
    fail(ErrorCode::kInvalidArgument, "the router {} is outside {}", router, address);
  }
  for (const std::string& server : name_servers) {
    parse_ipv4(server);
  }
  return {.mac = std::string(kMacPrefix) + encode(own_bits),
          .address = own,
          .prefix_length = *length,
          .router = router,
          .name_servers = name_servers};
}

}  // namespace hutch
