#include "tests/unit/network/testbed.h"

#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/random.h"
#include "base/size.h"
#include "base/unix_socket.h"
#include "guest-agent/protocol/network_plan.h"
#include "network/dns/message.h"
#include "network/socket.h"
#include "network/wire.h"

namespace hutch::network {
namespace {

HubOptions hub_options(Site site) {
  site.name_servers = {"198.51.100.2"};
  return {.helper = helper_path(),
          .folder = World::get().folder() / random_id(),
          .site = std::move(site),
          .log = Log::to_stderr()};
}

// As the virtio-net device does.
void enable_offloads(const Fd& tap) {
  check(::ioctl(tap.get(), TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6), "set offloads");
}

}  // namespace

Testbed::Testbed(const Settings& settings, Site site)
    : hub_(hub_options(std::move(site))), gateway_(hub_, settings) {
  guest_.inside([this] {
    guest_tap_ = open_file("/dev/net/tun", O_RDWR | O_NONBLOCK);
    ifreq request{.ifr_ifrn = {"eth0"}};
    request.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR;
    check(::ioctl(guest_tap_.get(), TUNSETIFF, &request), "make a TAP device");
  });
  enable_offloads(guest_tap_);
  std::string mac;
  for (const uint8_t byte : kLinkMac) {
    mac += fmt::format("{}{:02x}", mac.empty() ? "" : ":", byte);
  }
  std::string setup = fmt::format("link set lo up\nlink set eth0 address {} arp off up", mac);
  for (const LinkAddresses& link : {kLinkIpv4, kLinkIpv6}) {
    setup += fmt::format("\naddress add {}/{} dev eth0{}\nroute add default via {}", link.guest,
                         link.prefix_length, link.guest == kLinkIpv6.guest ? " nodad" : "",
                         link.gateway);
  }
  guest_.configure(setup);
  reconnect();
}

Testbed::~Testbed() = default;

void Testbed::reconnect() {
  wire_ = {};
  gateway_tap_ = gateway_.connect();
  enable_offloads(gateway_tap_);
  wire_ = std::jthread([this](const std::stop_token& stop) { carry_frames(stop); });
}

void Testbed::carry_frames(const std::stop_token& stop) const {
  EventLoop loop;
  std::string frame(128 * kKiB, '\0');
  const auto carry = [&](const Fd& from, const Fd& to) {
    return loop.watch(from.get(), EPOLLIN, [&frame, from = from.get(), to = to.get()](uint32_t) {
      const ssize_t size = ::read(from, frame.data(), frame.size());
      [[maybe_unused]] const ssize_t written =
          ::write(to, frame.data(), std::max<ssize_t>(size, 0));
    });
  };
  const EventLoop::Watch outbound = carry(guest_tap_, gateway_tap_);
  const EventLoop::Watch inbound = carry(gateway_tap_, guest_tap_);
  const std::stop_callback on_stop(stop, [&] { loop.stop(); });
  loop.run();
}

Fd Testbed::open(const Endpoint& endpoint, int type) const {
  Fd socket;
  guest_.inside([&] { socket = make_socket(endpoint.address.family(), type); });
  const SocketAddress address(endpoint);
  if (::connect(socket.get(), address.get(), address.size()) < 0 && errno != EINPROGRESS) {
    fail_errno(errno, "connect to " + endpoint.text());
  }
  return socket;
}

std::unique_ptr<http::Stream> Testbed::connect(const Endpoint& endpoint) const {
  return std::make_unique<http::Stream>(open(endpoint, SOCK_STREAM));
}

bool Testbed::echoes(const Endpoint& endpoint, const std::string& text) const {
  try {
    const auto stream = connect(endpoint);
    stream->write(text, kTimeout);
    return read_exactly(*stream, text.size()) == text;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kTimeout) {
      throw;
    }
    return false;
  }
}

std::optional<std::string> Testbed::exchange_udp(const Endpoint& endpoint,
                                                 const std::string& text) const {
  const Fd socket = open(endpoint, SOCK_DGRAM);
  check(::send(socket.get(), text.data(), text.size(), 0), "send");
  if (!wait_ready(socket.get(), POLLIN, Clock::now() + *kTimeout)) {
    fail(ErrorCode::kTimeout, "no answer from {}", endpoint.text());
  }
  std::string reply(UINT16_MAX, '\0');
  const ssize_t size = ::recv(socket.get(), reply.data(), reply.size(), 0);
  if (size < 0 && errno == ECONNREFUSED) {
    return std::nullopt;
  }
  return reply.substr(0, check(size, "receive"));
}

std::vector<std::string> Testbed::resolve(const std::string& name, uint16_t type,
                                          const std::string& server) const {
  const std::string reply = exchange_udp(at(server, kDnsPort), make_query(name, type)).value();
  std::vector<std::string> addresses;
  for (const auto& record : parse_address_reply(reply, static_cast<RecordType>(type)).records) {
    addresses.push_back(record.address.text());
  }
  return addresses;
}

std::string Testbed::last_reason() const {
  const std::vector<Denial> denials = gateway_.denials();
  return denials.empty() ? "" : denials.back().reason;
}

std::string make_query(const std::string& name, uint16_t type) {
  std::string query("\x12\x34\1\0\0\1\0\0\0\0\0\0", 12);
  for (size_t start = 0; start < name.size();) {
    const std::string label = name.substr(start, name.find('.', start) - start);
    query += static_cast<char>(label.size()) + label;
    start += label.size() + 1;
  }
  append_number(query, 0, 1);
  append_number(query, type, 2);
  append_number(query, 1, 2);
  return query;
}

std::string client_hello(const std::string& name) {
  static const http::TlsContext kClient = http::TlsContext::client();
  auto [near, far] = make_socket_pair();
  http::Stream server(std::move(far));
  try {
    http::Stream(std::move(near)).connect_tls(kClient, name, std::chrono::milliseconds(0));
  } catch (const Error&) {
    server.fill(kTimeout);
  }
  return std::string(server.buffered());
}

std::string read_exactly(http::Stream& stream, size_t size) {
  std::string text(size, '\0');
  for (size_t filled = 0; filled < size;) {
    const size_t count = stream.read(std::span(text).subspan(filled), kTimeout);
    if (count == 0) {
      fail(ErrorCode::kDisconnected, "the stream ended after {} of {} bytes", filled, size);
    }
    filled += count;
  }
  return text;
}

}  // namespace hutch::network
