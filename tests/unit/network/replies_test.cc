// Whether a guest awaits an answer.

#include <openssl/ssl.h>

#include <semaphore>

#include "network/replies/reply_tracker.h"
#include "network/wire.h"
#include "tests/unit/catch.h"
#include "tests/unit/network/secret_bed.h"

namespace hutch::network {
namespace {

using namespace std::string_literals;

// One connection, which the tracker sees in pieces of some size.
struct Script {
  void open(const SniffedProtocol& sniffed) { tracker.choose_protocol(sniffed, ""); }

  // Each returns whether the guest then awaits an answer.
  bool guest(const std::string& bytes) { return say(Side::kGuest, bytes); }
  bool server(const std::string& bytes) { return say(Side::kServer, bytes); }

  bool say(Side side, const std::string& bytes) {
    for (size_t at = 0; at < bytes.size(); at += piece_size) {
      tracker.see(side, bytes.substr(at, piece_size), now);
    }
    return tracker.awaited_until() > now;
  }

  size_t piece_size = GENERATE(1, 7, 65536);
  Deadline now = Clock::now();
  ReplyTracker tracker;
};

std::string record(char type, const std::string& payload) {
  std::string bytes = type + "\3\3"s;
  append_number(bytes, payload.size(), 2);
  return bytes + payload;
}

// TLS 1.3's records for messages of these sizes.
std::string sealed(std::initializer_list<size_t> sizes) {
  std::string bytes;
  for (const size_t size : sizes) {
    bytes += record(23, std::string(size + 17, 'x'));
  }
  return bytes;
}

std::string server_hello(const std::string& suite) {
  return record(22,
                "\2\0\0\x46\3\3"s + std::string(32, 'r') + '\x20' + std::string(32, 's') + suite);
}

std::string frame(char type, char flags, char stream) {
  return "\0\0\2"s + type + flags + "\0\0\0"s + stream + "xx";
}

TEST_CASE("in an unknown protocol, the guest awaits an answer for a while after it has spoken") {
  Script script;
  CHECK_FALSE(script.server("welcome"));
  CHECK(script.guest("SELECT pg_sleep(75)"));
  CHECK(script.tracker.awaited_until() == script.now + std::chrono::hours(1));
  CHECK_FALSE(script.server("done"));
}

TEST_CASE("in plain HTTP/1, an answer is awaited to its last byte") {
  Script script;
  script.open({SniffedProtocol::Kind::kHttp});
  CHECK(script.guest("POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi"));
  CHECK(script.server("HTTP/1.1 100 Continue\r\n\r\n"));
  CHECK(script.server("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nfirst\r\n"));
  CHECK_FALSE(script.server("0\r\n\r\n"));

  CHECK(script.guest("HEAD / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n"));
  CHECK(script.server("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"));
  CHECK(
      script.server("HTTP/1.1 200 OK\r\nContent-Length: 40001\r\n\r\n" + std::string(40000, 'x')));
  CHECK_FALSE(script.server("x"));

  CHECK(script.guest("GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n"));
  CHECK_FALSE(script.server("HTTP/1.1 101 Switching Protocols\r\n\r\n"));
  CHECK(script.guest("a message"));
  CHECK_FALSE(script.server("a reply"));
}

TEST_CASE("in plain HTTP/2, each stream is awaited until the server ends it") {
  Script script;
  script.open({SniffedProtocol::Kind::kHttp2});
  CHECK_FALSE(script.guest("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0)));
  CHECK(script.guest(frame(1, 1, 1) + frame(1, 1, 3) + frame(1, 1, 5)));
  CHECK(script.server(frame(4, 1, 0) + frame(1, 0, 1) + frame(1, 0, 3) + frame(0, 1, 3)));
  CHECK(script.guest(frame(3, 0, 5)));
  CHECK_FALSE(script.server(frame(0, 1, 1)));
  CHECK_FALSE(script.guest(frame(8, 0, 0)));
}

TEST_CASE("over TLS, tickets and HTTP/2's control frames are neither requests nor answers") {
  const bool is_http2 = GENERATE(false, true);
  // As OpenSSL's two kinds, a single one, and none.
  const std::string tickets = GENERATE(sealed({233, 233}), sealed({57, 57}), sealed({400}), ""s);
  Script script;
  script.open({.kind = SniffedProtocol::Kind::kTls, .offers_http2 = is_http2});
  CHECK(script.guest(client_hello("one.test")));
  CHECK_FALSE(script.server(server_hello("\x13\2") + record(20, "\1") + sealed({15, 900, 79, 52})));
  CHECK_FALSE(script.guest(record(20, "\1") + sealed({52})));
  CHECK(script.guest(sealed({64, 120})));
  CHECK(script.server(tickets));
  if (is_http2) {
    CHECK(script.server(sealed({40, 9, 13})));
    CHECK(script.guest(sealed({9})));
    CHECK(script.tracker.awaited_until() == script.now + std::chrono::minutes(15));
  }
  script.now += std::chrono::seconds(75);
  CHECK_FALSE(script.server(sealed({200})));
  if (is_http2) {
    CHECK_FALSE(script.guest(sealed({13, 26, 30, 17})));
    script.now += std::chrono::seconds(30);
    CHECK(script.guest(sealed({17})));
    CHECK_FALSE(script.server(sealed({17})));
  }
  CHECK(script.guest(sealed({120})));
  CHECK(script.server(sealed({200}).substr(0, 100)));
  CHECK_FALSE(script.server(sealed({200}).substr(100)));
}

TEST_CASE("a quick answer is not taken for a ticket that came with the handshake") {
  Script script;
  script.open({SniffedProtocol::Kind::kTls});
  script.guest(client_hello("one.test"));
  script.server(server_hello("\x13\1") + sealed({15, 900, 79, 36, 122}));
  CHECK(script.guest(sealed({36, 120})));
  CHECK_FALSE(script.server(sealed({200})));
}

TEST_CASE("a small first answer of HTTP/2 is not taken for SETTINGS or a ticket") {
  // The records of Node.js's server and of Go's, up to the answer.
  const auto [before, answer] = GENERATE(table<std::string, std::string>({
      {sealed({265, 265, 9, 9}), sealed({70, 9})},
      {sealed({39, 22}), sealed({94})},
  }));
  Script script;
  script.open({.kind = SniffedProtocol::Kind::kTls, .offers_http2 = true});
  script.guest(client_hello("one.test"));
  script.server(server_hello("\x13\1") + sealed({15, 398, 78, 36}));
  script.guest(sealed({36, 70, 50}));
  CHECK(script.server(before));
  script.server(answer);
  CHECK_FALSE(script.guest(sealed({9})));
}

// The gateway notes a change a moment after the guest has seen its bytes.
bool comes_to_await(Testbed& bed, bool expected) {
  const Deadline deadline = Clock::now() + *kTimeout;
  bool awaits = !expected;
  while (awaits != expected && Clock::now() < deadline) {
    bed.hub().loop().call([&] { awaits = bed.gateway().pending_replies()->any(); });
    std::this_thread::yield();
  }
  return awaits == expected;
}

TEST_CASE("a guest awaits a slow server, and not one that has answered and keeps the connection") {
  const std::string way = GENERATE("plain", "TLS 1.2", "TLS 1.3", "proxy");
  CAPTURE(way);
  SecretBed bed;
  const std::string name = way == "proxy" ? "one.test" : "twin.test";
  if (way == "TLS 1.2") {
    SSL_CTX_set_max_proto_version(bed.client.native_handle(), TLS1_2_VERSION);
  }
  std::counting_semaphore<> asked(0);
  std::counting_semaphore<> turns(0);
  const auto server =
      World::get().serve_https(way == "plain" ? "" : name, [&](http::Exchange& exchange) {
        asked.release();
        turns.acquire();
        http::BodyWriter& body = exchange.begin({200});
        body.write("first\n");
        turns.acquire();
        body.finish("last\n");
      });
  const auto stream = way == "plain" ? bed.connect(at("203.0.113.10", 443)) : bed.connect_tls(name);
  for (int round = 0; round < 2; ++round) {
    http::BodyWriter(*stream, request_with("none", name), http::Framing::none()).finish();
    asked.acquire();
    // The server's tickets were sent before it read the request, and so pass before this echo.
    CHECK(bed.echoes(at("203.0.113.10")));
    CHECK(comes_to_await(bed, true));
    turns.release();
    auto response = http::read_response(*stream, "POST", kTimeout);
    if (!way.starts_with("TLS")) {
      CHECK(comes_to_await(bed, true));
    }
    turns.release();
    CHECK(response.body.read_all(kKiB) == "first\nlast\n");
    CHECK(comes_to_await(bed, false));
  }
}

TEST_CASE("a guest awaits a server that has yet to accept, until the connection ends") {
  Testbed bed;
  CHECK(comes_to_await(bed, false));
  // The world has no such address, and forwards nothing.
  const Fd socket = bed.open(at("203.0.113.99"), SOCK_STREAM);
  CHECK(comes_to_await(bed, true));
  bed.gateway().disconnect();
  CHECK(comes_to_await(bed, false));
}

}  // namespace
}  // namespace hutch::network
