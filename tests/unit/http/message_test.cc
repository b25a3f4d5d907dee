#include <random>

#include "http/url.h"
#include "hutch/error.h"
#include "tests/unit/catch.h"
#include "tests/unit/http/test_server.h"

namespace hutch::http {
namespace {

using namespace std::string_literals;

// A stream that delivers `wire` in pieces of random sizes: one read of a packet socket is one
// write.
std::jthread deliver_in_pieces(Fd socket, std::string wire, unsigned seed) {
  return std::jthread([fd = std::move(socket), wire = std::move(wire), seed] {
    std::mt19937 random(seed);
    for (std::string_view rest = wire; !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + random() % 40);
      send(fd.get(), piece.data(), piece.size(), MSG_NOSIGNAL);
      rest.remove_prefix(piece.size());
    }
  });
}

TEST_CASE("headers match in any case, and lists by their items") {
  Headers headers{{"Connection", "keep-alive, Upgrade"}, {"accept", "a/b;q=1"}, {"Accept", " c/d"}};
  CHECK(headers.find("CONNECTION") == "keep-alive, Upgrade");
  CHECK(headers.lists("connection", "upgrade"));
  CHECK_FALSE(headers.lists("connection", "keep"));
  CHECK(headers.lists("Accept", "a/b"));
  CHECK(headers.lists("Accept", "c/d"));
  headers.remove("ACCEPT");
  CHECK_FALSE(headers.find("accept"));
}

TEST_CASE("messages parse the same however they are split") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    auto [sending, receiving] = make_socket_pair(SOCK_SEQPACKET);
    const std::jthread sender =
        deliver_in_pieces(std::move(sending),
                          "PUT /a HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n"
                          "3\r\n\0\r\n\r\n10;x=y\r\n0123456789abcdef\r\n0\r\nTrailer: t\r\n\r\n"
                          "PUT /b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nz\r\n0\r\n\r\n"
                          "POST /c HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello"
                          "GET /d HTTP/1.1\r\n\r\n"s,
                          seed);
    Stream stream(std::move(receiving));
    auto first = read_request(stream, kTimeout);
    REQUIRE(first.head.headers.find("host") == "h");
    REQUIRE(first.body.read_all(100) == "\0\r\n0123456789abcdef"s);
    REQUIRE(read_request(stream, kTimeout).body.read_all(100) == "z");
    REQUIRE(read_request(stream, kTimeout).body.read_all(100) == "hello");
    REQUIRE(read_request(stream, kTimeout).head.target == "/d");
  }
}

TEST_CASE("a body ends with the connection only where nothing else frames it") {
  StreamPair pair;
  const auto receive = [&](std::string_view wire) {
    pair.far.write(wire, kTimeout);
    pair.far.finish_writing();
    return read_response(pair.near, "GET", kTimeout).body.read_all(100);
  };
  SECTION("no framing") {
    CHECK(receive("HTTP/1.1 200 OK\r\n\r\nall") == "all");
  }
  SECTION("a length") {
    CHECK_THROWS_AS(receive("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nall"), Error);
  }
  SECTION("chunks") {
    CHECK_THROWS_AS(receive("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n"),
                    Error);
  }
}

TEST_CASE("text cannot add a header, and a given framing header cannot lie") {
  StreamPair pair;
  CHECK_THROWS_AS(BodyWriter(pair.near, Response{200, {{"X", "a\r\nY: b"}}}, Framing::none()),
                  Error);
  CHECK_THROWS_AS(BodyWriter(pair.near, Request{"GET", "/ HTTP/1.0"}, Framing::none()), Error);
  BodyWriter(pair.near, Response{200, {{"content-length", "99"}}}, Framing::of(2)).finish("hi");
  pair.near.finish_writing();
  CHECK(TestServer::read_to_end(pair.far) == "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi");
}

TEST_CASE("a target carries any bytes") {
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte) {
    every_byte += static_cast<char>(byte);
  }
  const Target sent{{"v1", every_byte, ".."}, {{"path", every_byte}, {"empty", ""}}};
  const Target received = parse_target(format_target(sent));
  CHECK(received.segments == sent.segments);
  CHECK(received.query == sent.query);
}

TEST_CASE("a plus is a space in a query only") {
  const Target target = parse_target("/a+b?c=d+e&&flag");
  CHECK(target.segments == std::vector<std::string>{"a+b"});
  CHECK(target.query == Query{{"c", "d e"}, {"flag", ""}});
  CHECK_THROWS_AS(parse_target("/%zz"), Error);
}

TEST_CASE("URLs are split") {
  const Url url = parse_url("HTTPS://[::1]:8443/a%20b");
  CHECK(url.scheme == "https");
  CHECK(url.host == "::1");
  CHECK(url.port == 8443);
  CHECK(url.authority == "[::1]:8443");
  CHECK(url.path == "/a b");
  CHECK(parse_url("unix:///run/hutch.sock").path == "/run/hutch.sock");
  CHECK_THROWS_AS(parse_url("http://h:99999"), Error);
}

}  // namespace
}  // namespace hutch::http
