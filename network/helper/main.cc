// hutch-net: makes network namespaces for the supervisor that started it, and passes descriptors
// from inside them back.

#include <algorithm>
#include <cstdio>

#include "base/codec.h"
#include "base/unix_socket.h"
#include "network/helper/make_link.h"
#include "network/helper/make_tunnel.h"
#include "network/link/helper_protocol.h"
#include "network/socket.h"

namespace hutch::network {
namespace {

std::vector<Fd> carry_out(const HelperRequest& request) {
  std::vector<Fd> made;
  switch (request.command) {
    case HelperCommand::kMakeLink: {
      Link link = make_link();
      for (Fd* fd : link.descriptors()) {
        if (*fd) {
          made.push_back(std::move(*fd));
        }
      }
      break;
    }
    case HelperCommand::kMakeTunnel:
      made = make_tunnel(request.tunnel);
      break;
    case HelperCommand::kMakeSocket:
      made.push_back(make_socket(request.family, request.type));
      break;
  }
  return made;
}

void serve(int socket) {
  while (const std::optional<Packet> packet = receive_packet(socket)) {
    HelperReply reply;
    std::vector<Fd> made;
    try {
      made = carry_out(decode<HelperRequest>(to_bytes(packet->data)));
    } catch (const Error& error) {
      reply = {error.code(), error.what()};
    }
    std::vector<int> numbers(made.size());
    std::ranges::transform(made, numbers.begin(), &Fd::get);
    send_packet(socket, to_bytes(encode(reply)), numbers);
  }
}

}  // namespace
}  // namespace hutch::network

int main() {
  try {
    hutch::network::serve(STDIN_FILENO);
    return 0;
  } catch (const hutch::Error& error) {
    if (error.code() != hutch::ErrorCode::kDisconnected) {
      std::fprintf(stderr, "hutch-net, which only Hutch itself starts: %s\n", error.what());
    }
    return 1;
  }
}
