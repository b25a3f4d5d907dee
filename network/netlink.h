#pragma once

#include <linux/netlink.h>

#include <cstdint>
#include <functional>
#include <memory>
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

  nlmsghdr* message() { return reinterpret_cast<nlmsghdr*>(buffer_.data()); }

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
  // Throws "cannot ACTION: REASON" if the kernel refuses.
  void require(NetlinkRequest& request, std::string_view action);

 private:
  std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket_;
};

}  // namespace hutch::network
