#include "network/netlink.h"

#include <libmnl/libmnl.h>

#include <array>
#include <cstring>
#include <string>

#include "base/fail.h"

namespace hutch::network {
namespace {

[[noreturn]] void fail_overflow() {
  fail(ErrorCode::kInternal, "a netlink request outgrew its buffer");
}

int pass_reply(const nlmsghdr* reply, void* handler) {
  if (const auto& on_reply = *static_cast<Netlink::ReplyHandler*>(handler)) {
    on_reply(*reply);
  }
  return MNL_CB_OK;
}

}  // namespace

NetlinkRequest::NetlinkRequest(uint16_t type, uint16_t flags, Bytes header, size_t capacity)
    : buffer_(capacity) {
  nlmsghdr* const request = mnl_nlmsg_put_header(buffer_.data());
  request->nlmsg_type = type;
  request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
  std::memcpy(mnl_nlmsg_put_extra_header(request, header.size()), header.data(), header.size());
}

void NetlinkRequest::put(uint16_t type, Bytes value) {
  if (!mnl_attr_put_check(message(), buffer_.size(), type, value.size(), value.data())) {
    fail_overflow();
  }
}

void NetlinkRequest::put_text(uint16_t type, std::string_view text) {
  put(type, to_bytes(std::string(text) + '\0'));
}

void NetlinkRequest::nest(uint16_t type, const std::function<void()>& fill) {
  nlattr* const start = begin_nest(type);
  fill();
  end_nest(start);
}

nlattr* NetlinkRequest::begin_nest(uint16_t type) {
  nlattr* const start = mnl_attr_nest_start_check(message(), buffer_.size(), type);
  if (start == nullptr) {
    fail_overflow();
  }
  return start;
}

void NetlinkRequest::end_nest(nlattr* start) {
  mnl_attr_nest_end(message(), start);
}

Netlink::Netlink(int bus) : socket_(mnl_socket_open2(bus, SOCK_CLOEXEC), mnl_socket_close) {
  if (!socket_) {
    fail_errno(errno, "open a netlink socket");
  }
  // Without this, a refusal comes with a copy of the whole request.
  int enabled = 1;
  check(mnl_socket_setsockopt(socket_.get(), NETLINK_CAP_ACK, &enabled, sizeof enabled),
        "set up a netlink socket");
}

int Netlink::ask(NetlinkRequest& request, ReplyHandler on_reply) {
  return exchange(request.bytes(), std::move(on_reply));
}

int Netlink::ask_together(std::span<NetlinkRequest> requests) {
  std::string datagram;
  for (NetlinkRequest& request : requests) {
    datagram += to_string_view(request.bytes());
  }
  return exchange(to_bytes(datagram), {});
}

int Netlink::exchange(Bytes datagram, ReplyHandler on_reply) {
  check(mnl_socket_sendto(socket_.get(), datagram.data(), datagram.size()), "write to netlink");

  alignas(nlmsghdr) std::array<char, 4096> reply{};
  int outcome = MNL_CB_OK;
  while (outcome == MNL_CB_OK) {
    const auto receive = [&] {
      return mnl_socket_recvfrom(socket_.get(), reply.data(), reply.size());
    };
    const size_t size = check(retry_interrupted(receive), "read from netlink");
    outcome = mnl_cb_run(reply.data(), size, 0, 0, pass_reply, &on_reply);
  }
  return outcome == MNL_CB_ERROR ? errno : 0;
}

void Netlink::require(NetlinkRequest& request, std::string_view action) {
  if (const int error_number = ask(request)) {
    fail_errno(error_number, action);
  }
}

}  // namespace hutch::network
