#include "service/emulator/tunnel.h"

#include <poll.h>

#include <csignal>
#include <deque>
#include <random>

#include "base/fail.h"
#include "base/io.h"
#include "base/size.h"
#include "base/unix_socket.h"
#include "tests/unit/catch.h"

namespace hutch::emulator {
namespace {

using namespace std::chrono_literals;

struct Connection {
  Fd client;
  Fd server;
};

// Both ends of a tunnel, on one loop that the test turns.
class Tunnels {
 public:
  Tunnels() : Tunnels(make_socket_pair()) {}

  Connection open(std::string_view destination = "server", std::string response_if_lost = {}) {
    auto [client, carried] = make_socket_pair(SOCK_STREAM | SOCK_NONBLOCK);
    near.carry(std::move(carried), destination, std::move(response_if_lost));
    settle();
    return {std::move(client), std::move(dialled_)};
  }

  void settle() {
    while (loop_.run_once(0ms)) {
    }
  }

  // Sends until the tunnel takes no more, and returns how much it took.
  size_t fill(int socket) {
    const std::string block(64 * kKiB, 'x');
    size_t total = 0;
    for (ssize_t count = 0; (count = ::write(socket, block.data(), block.size())) > 0; settle()) {
      total += count;
    }
    return total;
  }

  std::string drain(int socket) {
    std::string all;
    std::string block(64 * kKiB, '\0');
    settle();
    for (ssize_t count = 0; (count = ::read(socket, block.data(), block.size())) > 0; settle()) {
      all.append(block, 0, count);
    }
    return all;
  }

  short events(int socket) {
    settle();
    pollfd polled{.fd = socket, .events = POLLRDHUP};
    ::poll(&polled, 1, 0);
    return static_cast<short>(polled.revents & (POLLRDHUP | POLLHUP));
  }

 private:
  explicit Tunnels(std::pair<Fd, Fd> link)
      : near(loop_, std::move(link.first), {}, [this] { ++ends; }),
        far(loop_, std::move(link.second), std::bind_front(&Tunnels::dial, this),
            [this] { ++ends; }) {
    std::signal(SIGPIPE, SIG_IGN);
  }

  Fd dial(std::string_view destination) {
    if (destination != "server") {
      fail(ErrorCode::kUnavailable, "refused");
    }
    auto [server, carried] = make_socket_pair(SOCK_STREAM | SOCK_NONBLOCK);
    dialled_ = std::move(server);
    return std::move(carried);
  }

  EventLoop loop_;
  Fd dialled_;

 public:
  Tunnel near;
  Tunnel far;
  int ends = 0;
};

TEST_CASE("a half-close crosses the tunnel, and the other way stays open") {
  Tunnels tunnels;
  const Connection connection = tunnels.open();
  write_all(connection.client.get(), to_bytes("question"));
  ::shutdown(connection.client.get(), SHUT_WR);
  CHECK(tunnels.drain(connection.server.get()) == "question");
  CHECK(tunnels.events(connection.server.get()) == POLLRDHUP);

  write_all(connection.server.get(), to_bytes("answer"));
  CHECK(tunnels.drain(connection.client.get()) == "answer");
  CHECK(tunnels.events(connection.client.get()) == 0);
}

TEST_CASE("a close crosses the tunnel after all that was sent before it") {
  Tunnels tunnels;
  Connection connection = tunnels.open();
  const size_t sent = tunnels.fill(connection.server.get());
  connection.server.reset();
  CHECK(tunnels.drain(connection.client.get()).size() == sent);
  CHECK(tunnels.events(connection.client.get()) == (POLLRDHUP | POLLHUP));
}

TEST_CASE("a writer learns that its reader has gone") {
  Tunnels tunnels;
  Connection connection = tunnels.open();
  tunnels.fill(connection.server.get());
  connection.client.reset();
  CHECK(tunnels.events(connection.server.get()) == (POLLRDHUP | POLLHUP));
}

TEST_CASE("an unread connection takes bounded memory, and holds up no other") {
  Tunnels tunnels;
  const Connection stalled = tunnels.open();
  const size_t taken = tunnels.fill(stalled.client.get());
  CHECK(taken < 16 * kMiB);

  const Connection other = tunnels.open();
  write_all(other.client.get(), to_bytes("still here"));
  CHECK(tunnels.drain(other.server.get()) == "still here");
  CHECK(tunnels.drain(stalled.server.get()).size() == taken);
}

TEST_CASE("a destination that refuses closes its connection alone") {
  Tunnels tunnels;
  const Connection good = tunnels.open();
  const Connection refused = tunnels.open("nobody");
  CHECK(tunnels.events(refused.client.get()) == (POLLRDHUP | POLLHUP));
  CHECK(tunnels.events(good.client.get()) == 0);
}

TEST_CASE("the end of the link ends every connection, and later ones too") {
  Tunnels tunnels;
  const Connection connection = tunnels.open();
  tunnels.far.close();
  CHECK(tunnels.events(connection.client.get()) == (POLLRDHUP | POLLHUP));
  CHECK(tunnels.events(tunnels.open().client.get()) == (POLLRDHUP | POLLHUP));
  CHECK(tunnels.ends == 2);
}

TEST_CASE("random writes and reads on many connections lose and mix nothing") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  std::string noise(kMiB, '\0');
  std::ranges::generate(noise, [&] { return static_cast<char>(random()); });

  struct Direction {
    int from;
    int to;
    std::string sent;
    std::string received;
  };
  Tunnels tunnels;
  std::deque<Connection> connections;
  std::vector<Direction> directions;
  for (int count = 0; count < 4; ++count) {
    const Connection& connection = connections.emplace_back(tunnels.open());
    directions.push_back({connection.client.get(), connection.server.get()});
    directions.push_back({connection.server.get(), connection.client.get()});
  }
  for (int step = 0; step < 600; ++step) {
    Direction& direction = directions[random() % directions.size()];
    const std::string_view piece =
        std::string_view(noise).substr(random() % kMiB, random() % 200000);
    const ssize_t written = ::write(direction.from, piece.data(), piece.size());
    direction.sent += piece.substr(0, std::max<ssize_t>(written, 0));
    if (random() % 20 == 0) {
      direction.received += tunnels.drain(direction.to);
    } else if (random() % 2 == 0) {
      tunnels.settle();
    }
  }
  for (const Direction& direction : directions) {
    const bool same = direction.received + tunnels.drain(direction.to) == direction.sent;
    CHECK(same);
  }
}

TEST_CASE_METHOD(Tunnels, "when the link ends, only a request that is waiting gets a response") {
  const auto [answer, asks_again, expected] = GENERATE(table<std::string, bool, std::string>({
      {"", false, "sorry"},
      {"HTTP/1.1 200 OK", false, ""},
      {"HTTP/1.1 200 OK", true, "sorry"},
      {"HTTP/1.1 101 Switching Protocols", true, ""},
  }));
  const Connection connection = open("server", "sorry");
  write_all(connection.client.get(), to_bytes("request"));
  settle();
  write_all(connection.server.get(), to_bytes(answer));
  CHECK(drain(connection.client.get()) == answer);
  if (asks_again) {
    write_all(connection.client.get(), to_bytes("more"));
    settle();
  }
  far.close();
  CHECK(drain(connection.client.get()) == expected);
}

}  // namespace
}  // namespace hutch::emulator
