#include "http/tcp_address.h"
#include "tests/unit/catch.h"

namespace hutch::http {
namespace {

TEST_CASE("TCP addresses are read and written") {
  CHECK(TcpAddress::parse("[::1]:80").host == "::1");
  CHECK(TcpAddress::parse("[::1]:80").text() == "[::1]:80");
  CHECK(TcpAddress::parse("LocalHost:0").text() == "localhost:0");
  const std::string bad = GENERATE("", "8080", "host:", "host:65536", "host:http", "::1:80");
  CHECK(mentions(error_of([&] { TcpAddress::parse(bad); }), "HOST:PORT"));
}

}  // namespace
}  // namespace hutch::http
