#include "network/host_routes.h"

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

namespace hutch::network {

Reach HostRoutes::reach(const Address& address) {
  const rtmsg header{.rtm_family = static_cast<uint8_t>(address.family()),
                     .rtm_dst_len = static_cast<uint8_t>(address.bit_count())};
  NetlinkRequest request(RTM_GETROUTE, 0, bytes_of(header));
  request.put(RTA_DST, address.bytes());

  Reach found = Reach::kNowhere;
  netlink_.ask(request, [&](const nlmsghdr& reply) {
    const auto* const route = static_cast<const rtmsg*>(mnl_nlmsg_get_payload(&reply));
    // The other kinds, local, broadcast and anycast, are all delivered here.
    found = route->rtm_type == RTN_UNICAST ? Reach::kElsewhere : Reach::kThisHost;
  });
  return found;
}

}  // namespace hutch::network
