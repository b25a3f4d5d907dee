// The emulated host's frames: a tunnel, and a command's server, against a peer that sends anything.

#include <array>
#include <csignal>

#include "base/codec.h"
#include "base/fail.h"
#include "base/io.h"
#include "base/unix_socket.h"
#include "service/emulator/command.h"
#include "service/emulator/tunnel.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {
namespace {

using namespace emulator;

// Both protocols have five kinds of frame. Four bytes is the size of a tunnel's credit.
std::string any_frame(Input& input) {
  const auto kind = input.usually_below<uint32_t>(5);
  const auto subject = input.usually_below<uint32_t>(3);
  const std::string payload = input.text(input.one_in(2) ? 4 : input.below(40));
  const std::string bytes = encode(kind, subject, payload);
  return input.one_in(32) ? input.damage(bytes) : bytes;
}

// Nothing may reach the loop as an exception, and the end of the link must end every connection.
void try_tunnel(Input& input) {
  EventLoop loop;
  std::vector<Fd> servers;
  const auto dial = [&](std::string_view destination) {
    if (destination.size() % 2 == 1) {
      fail(ErrorCode::kUnavailable, "refused");
    }
    auto [server, carried] = make_socket_pair(SOCK_STREAM | SOCK_NONBLOCK);
    servers.push_back(std::move(server));
    return std::move(carried);
  };
  const auto settle = [&] {
    while (loop.run_once(std::chrono::milliseconds(0))) {
    }
  };
  auto [peer, link] = make_socket_pair(SOCK_STREAM | SOCK_NONBLOCK);
  int ends = 0;
  const Tunnel tunnel(loop, std::move(link), dial, [&] { ++ends; });

  for (int step = 0; step < 100 && !input.empty(); ++step) {
    if (servers.empty() || !input.one_in(4)) {
      const std::string frame = any_frame(input);
      ::send(peer.get(), frame.data(), frame.size(), 0);
    } else if (const Fd& server = servers[input.below(servers.size())]; input.one_in(3)) {
      ::shutdown(server.get(), static_cast<int>(input.below(3)));
    } else {
      ::send(server.get(), "data", 4, 0);
    }
    settle();
  }
  peer.reset();
  settle();
  require(ends == 1);
  for (const Fd& server : servers) {
    require(::send(server.get(), "x", 1, 0) < 0);
  }
}

// The start frame may be cut short but is never changed, so that no other program can be run.
void try_command(Input& input) {
  const std::array<Command, 3> commands{Command{{"cat"}}, Command{{"/no/such/program"}}, Command{}};
  std::string start = encode(commands[input.below(commands.size())]);
  if (input.one_in(8)) {
    start.resize(input.below(start.size()));
  }
  std::string bytes = encode(uint32_t{kStartFrame}, 0U, start);
  for (uint32_t left = input.below(8); left > 0; --left) {
    bytes += any_frame(input);
  }
  auto [client, server] = make_socket_pair();
  write_all(client.get(), to_bytes(bytes));
  ::shutdown(client.get(), SHUT_WR);
  serve_command(std::move(server));
}

}  // namespace

void run(Input& input) {
  std::signal(SIGPIPE, SIG_IGN);
  if (input.one_in(4)) {
    try_command(input);
  } else {
    try_tunnel(input);
  }
}

}  // namespace hutch::fuzz
