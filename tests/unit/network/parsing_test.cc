
#include "base/format.h"
#include "network/dns/message.h"
#include "network/policy/name_table.h"
#include "network/policy/policy.h"
#include "network/policy/sniffed_protocol.h"
#include "network/tunnel/config.h"
#include "network/wire.h"
#include "tests/unit/catch.h"
#include "tests/unit/network/testbed.h"

namespace hutch::network {
namespace {

bool allows(const std::string& rule, const std::string& address, uint16_t port,
            const std::string& name = "") {
  return !Policy({.mode = Mode::kAllowList, .allow = {rule}}).judge({at(address, port)}, name);
}

TEST_CASE("rules match what they say") {
  CHECK(allows(" Example.COM.\r", "203.0.113.1", 80, "example.com"));
  CHECK_FALSE(allows("example.com", "203.0.113.1", 80, "www.example.com"));
  CHECK(allows("*.example.com", "203.0.113.1", 80, "a.b.example.com"));
  CHECK_FALSE(allows("*.example.com", "203.0.113.1", 80, "example.com"));
  CHECK_FALSE(allows("*.example.com", "203.0.113.1", 80, "badexample.com"));
  CHECK(allows("203.0.113.0/25:80-90", "203.0.113.127", 90));
  CHECK_FALSE(allows("203.0.113.0/25:80-90", "203.0.113.128", 90));
  CHECK_FALSE(allows("203.0.113.0/25:80-90", "203.0.113.127", 91));
  CHECK(allows("[2001:db8::/32]:443", "2001:db8:5::1", 443));
  CHECK(allows("::ffff:203.0.113.0/120", "203.0.113.9", 443));
  CHECK_FALSE(allows("::/0", "203.0.113.9", 443));
  CHECK(allows("*:443", "203.0.113.9", 443));
}

TEST_CASE("no other spelling of a closed address is open") {
  const char* const address =
      GENERATE("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "0.0.0.0",
               "::", "127.8.8.8", "::1", "fe80::1", "100.64.0.1", "255.255.255.255", "ff02::1");
  CHECK(Policy({.allow = {"*", "0.0.0.0/0", "::/0"}}).judge({at(address)}, "example.com"));
  CHECK(allows("*", "64:ff9b::203.0.113.1", 80));
}

TEST_CASE("a bad rule is refused with its place and a remedy") {
  const auto [rule, hint] = GENERATE(table<std::string, std::string>({
      {"https://example.com/", "without a scheme"},
      {"10.0.0.5/8", "write 10.0.0.0/8 for the range"},
      {"10.0.0.256", "a form such as"},
      {"10.0.0.0/33", "a form such as"},
      {"ex*mple.com", "a form such as"},
      {"", "a form such as"},
      {":80", "a form such as"},
      {"example.com:0", "a port from 1"},
      {"example.com:90-80", "a port from 1"},
      {"bücher.example", "xn--"},
  }));
  const Error error = error_of([&, rule = rule] { Policy({.allow = {"ok.test", rule}}); });
  CHECK(mentions(error, "allow[1]"));
  CHECK(mentions(error, hint));
}

TEST_CASE("a ClientHello gives its name however it is split into records") {
  const std::string whole = client_hello("One.Test");
  const size_t record_size = GENERATE(1, 7, 16384);
  std::string split;
  for (size_t at = 5; at < whole.size(); at += record_size) {
    const std::string part = whole.substr(at, record_size);
    split += whole.substr(0, 3);
    append_number(split, part.size(), 2);
    split += part;
  }
  CHECK(sniff_protocol(split).name == "one.test");
  for (size_t size = 1; size < split.size(); ++size) {
    REQUIRE(sniff_protocol(split.substr(0, size)).kind == SniffedProtocol::Kind::kIncomplete);
  }
}

TEST_CASE("first bytes other than a ClientHello give a name only if they are HTTP") {
  CHECK(sniff_protocol(client_hello("203.0.113.1")).name.empty());
  CHECK(sniff_protocol(client_hello("a b")).kind == SniffedProtocol::Kind::kMalformedTls);
  CHECK(sniff_protocol("GET / HTTP/1.1\r\nHOST:  A.test:80\r\n\r\n").name == "a.test");
  CHECK(sniff_protocol("POST / HTTP/1.0\r\n\r\nHost: a.test").name.empty());
  CHECK(sniff_protocol("GET http://a.test:80/x HTTP/1.1\nHost: a.test\n\n").name == "a.test");
  CHECK(sniff_protocol("GET /?to=http://b.test HTTP/1.1\nHost: a.test\n\n").name == "a.test");
  CHECK(sniff_protocol("GET / HTTP/1.1\r\nHost: a.test").kind ==
        SniffedProtocol::Kind::kIncomplete);
  CHECK(sniff_protocol("PING").kind == SniffedProtocol::Kind::kOther);
}

TEST_CASE("a DNS label cannot pass for two") {
  std::string query = make_query("evil_one.test", 1);
  CHECK(parse_question(query).value().name == "evil_one.test");
  query[query.find('_')] = '.';
  CHECK(parse_question(query).value().name.empty());
  CHECK_FALSE(parse_question(query.substr(0, query.size() - 1)));
}

TEST_CASE("the name table stays bounded, and keeps the latest") {
  NameTable table;
  const Address shared = Address::of("203.0.113.1");
  for (int index = 0; index < 100; ++index) {
    table.add(shared, fmt::format("{}.test", index));
    table.add(shared, "often.test");
  }
  CHECK(table.names_of(shared).size() == NameTable::kMaxNamesPerAddress);
  CHECK(table.names_of(shared).at(1) == "99.test");
  for (uint32_t index = 0; index < NameTable::kCapacity; ++index) {
    table.add(Address(bytes_of(index)), "other.test");
  }
  CHECK(table.names_of(shared).empty());
}

const std::string kKey = "yAnz5TF+lXXJte14tji3zlMNq+hd2rYUIgJBgB3fBmk=";
const std::string kInterface = "[Interface]\nPrivateKey = " + kKey + "\nAddress = 10.8.0.2/24\n";
const std::string kPeer = "[Peer]\nPublicKey = " + kKey + "\nAllowedIPs = 10.8.0.0/24\n";

TEST_CASE("a wg-quick file is read as people write it") {
  const TunnelConfig config = parse_tunnel_config(
      "\xef\xbb\xbf# Office\r\n" + kInterface + "dns=10.8.0.1, corp.test\r\nTable = off\n\n" +
      kPeer + "allowedips = fd00::/64,::/0 # all\r\nEndpoint = [2001:db8::1]:51820\r\n" +
      "PersistentKeepalive = 25");
  CHECK(config.private_key.size() == 32);
  CHECK(config.name_servers == std::vector{Address::of("10.8.0.1")});
  CHECK(config.peers.at(0).allowed.size() == 3);
  CHECK(config.peers.at(0).endpoint_host == "2001:db8::1");
  CHECK(config.peers.at(0).keepalive_seconds == 25);
}

TEST_CASE("a bad wg-quick file is refused by line, without its keys") {
  const auto [text, hint] = GENERATE(table<std::string, std::string>({
      {kInterface + "PostUp = touch /tmp/x\n", "line 4: PostUp would run a command"},
      {kInterface + "\n" + kKey, "line 5: [Interface] has no such field"},
      {"[Interface]\nPrivateKey = x" + kKey, "line 2: a key is 44 characters"},
      {kInterface + kPeer + "Endpoint = host.test", "line 7: an Endpoint is HOST:PORT"},
      {kInterface + kPeer, "[Peer] number 1 has no Endpoint"},
      {kInterface, "has no [Peer]"},
      {kKey, "line 1: expected [Interface]"},
  }));
  const Error error = error_of([text = text] { parse_tunnel_config(text); });
  CHECK(mentions(error, hint));
  CHECK_FALSE(mentions(error, kKey.substr(0, 20)));
}

}  // namespace
}  // namespace hutch::network
