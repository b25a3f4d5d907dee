#pragma once

#include <linux/netlink.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"

struct mnl_socket;

namespace hutch::network {

// A request to the kernel: its family's fixed header, then attributes.
class NetlinkRequest {
 public:
  NetlinkRequest(uint16_t type, uint16_t flags, Bytes header, size_t capacity = 256);

  void put(uint16_t type, Bytes value);
  void put_text(uint16_t type, std::string_view text);
  // The attributes that `fill` puts go inside one of this type.
  void nest(uint16_t type, const std::function<void()>& fill);
  // The same in two steps.
  nlattr* begin_nest(uint16_t type);
  void end_nest(nlattr* start);

  nlmsghdr* message() { return reinterpret_cast<nlmsghdr*>(buffer_.data()); }
  Bytes bytes() { return std::as_bytes(std::span(buffer_)).first(message()->nlmsg_len); }

 private:
  std::vector<char> buffer_;
};

// A netlink socket in the network namespace where it was made.
class Netlink {
 public:
  using ReplyHandler = std::function<void(const nlmsghdr& reply)>;

  explicit Netlink(int bus);

  // Returns the errno value with which the kernel refused, or 0.
  int ask(NetlinkRequest& request, ReplyHandler on_reply = {});
  // Sends the requests in one datagram. Exactly one of them must ask for an acknowledgement.
  int ask_together(std::span<NetlinkRequest> requests);
  // Throws "cannot ACTION: REASON" if the kernel refuses.
  void require(NetlinkRequest& request, std::string_view action);

 private:
  int exchange(Bytes datagram, ReplyHandler on_reply);

  std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket_;
};

}  // namespace hutch::network
