#include <poll.h>
#include <sys/socket.h>

#include "base/random.h"
#include "base/size.h"
#include "network/dns/message.h"
#include "network/wire.h"
#include "tests/unit/catch.h"
#include "tests/unit/network/testbed.h"

namespace hutch::network {
namespace {

using Texts = std::vector<std::string>;

constexpr uint16_t kAaaa = 28;

Settings allowing(Texts rules) {
  return {.mode = Mode::kAllowList, .allow = std::move(rules)};
}

std::string http_request(const std::string& host) {
  return "GET / HTTP/1.1\r\nhost: " + host + ":7\r\n\r\n";
}

bool is_reset(http::Stream& stream) {
  return error_of([&] { stream.fill(kTimeout); }).code() == ErrorCode::kDisconnected;
}

std::string send_and_get_back(const Testbed& bed, const std::string& data) {
  const auto stream = bed.connect(at("203.0.113.10"));
  const std::jthread writer([&] {
    stream->write(data, kTimeout);
    stream->finish_writing();
  });
  std::string back = read_exactly(*stream, data.size());
  REQUIRE_FALSE(stream->fill(kTimeout));
  return back;
}

TEST_CASE("by default, public addresses are open to TCP and UDP") {
  Testbed bed;
  const char* const address = GENERATE("203.0.113.10", "2001:db8:1::10");
  CHECK(bed.echoes(at(address)));
  CHECK(bed.exchange_udp(at(address), "ping") == "ping");
  const std::string fragmented(9000, 'x');
  CHECK(bed.exchange_udp(at(address), fragmented) == fragmented);
  CHECK(bed.gateway().traffic() == Traffic{9010, 9010});

  // Nothing listens on this one.
  CHECK_FALSE(bed.echoes(at(address, 9)));
  CHECK_FALSE(bed.exchange_udp(at(address, 9), "ping"));
  CHECK(bed.gateway().denials().empty());
}

TEST_CASE("bulk data and a half-close pass unchanged") {
  Testbed bed;
  std::string data(24 * kMiB, '\0');
  fill_random(to_mutable_bytes(data));
  CHECK((send_and_get_back(bed, data) == data));
  CHECK(bed.gateway().traffic() == Traffic{data.size(), data.size()});
}

TEST_CASE("the host and private ranges are closed until a rule gives their address") {
  const auto [dialled, rule, reason] = GENERATE(table<std::string, std::string, std::string>({
      {"10.9.0.5", "10.9.0.0/16", "10.9.0.5 is a private address"},
      {"fd00:9::5", "[fd00:9::5]:7", "fd00:9::5 is a private address"},
      {"169.254.169.254", "169.254.169.254", "169.254.169.254 is a cloud's metadata service"},
      {kHostAddress, kHostAddress, "198.51.100.1 is the host itself"},
      {"192.0.0.1", "127.0.0.1:7", "127.0.0.1 is the host itself"},
  }));
  Testbed bed({.allow = {"0.0.0.0/0", "::/0", "*", "169.254.0.0/16", "198.51.100.0/24"}});
  CHECK_FALSE(bed.echoes(at(dialled)));
  CHECK(bed.last_reason().substr(0, reason.size()) == reason);
  CHECK_FALSE(bed.exchange_udp(at(dialled), "ping"));
  CHECK(bed.gateway().denials().back().protocol == "udp");

  bed.gateway().change({.allow = {rule}});
  CHECK(bed.echoes(at(dialled)));
}

TEST_CASE("mode none denies everything, and counts repeats") {
  Testbed bed({.mode = Mode::kNone, .allow = {"*"}});
  CHECK(bed.resolve("one.test").empty());
  CHECK_FALSE(bed.echoes(at("203.0.113.10")));
  CHECK_FALSE(bed.echoes(at("203.0.113.10")));
  const std::vector<Denial> denials = bed.gateway().denials();
  REQUIRE(denials.size() == 2);
  CHECK(denials[0].name == "one.test");
  CHECK(denials[1].address == "203.0.113.10");
  CHECK(denials[1].count == 2);
}

TEST_CASE("an allowed name opens the addresses that it resolves to, on its ports") {
  Testbed bed(allowing({"ONE.test.:7", "*.two.test"}));
  CHECK_FALSE(bed.echoes(at("203.0.113.10")));
  CHECK(bed.resolve("One.Test") == Texts{"203.0.113.10"});
  CHECK(bed.resolve("one.test", kAaaa, "fd68:7574:6368::1") == Texts{"2001:db8:1::10"});
  CHECK(bed.echoes(at("203.0.113.10")));
  CHECK(bed.echoes(at("2001:db8:1::10"), client_hello("one.test")));
  CHECK(bed.exchange_udp(at("203.0.113.10"), "ping") == "ping");
  CHECK(is_reset(*bed.connect(at("203.0.113.10", kGreetingPort))));

  CHECK(bed.resolve("two.test").empty());
  CHECK(bed.resolve("a.two.test") == Texts{"203.0.113.11"});
  CHECK(read_exactly(*bed.connect(at("203.0.113.11", kGreetingPort)), 8) == "welcome\n");
}

TEST_CASE("a name that is not allowed is never asked upstream, whichever server the guest tries") {
  Testbed bed(allowing({"one.test"}));
  bed.resolve("one.test");
  for (const char* server : {"192.0.0.1", "198.51.100.2", "203.0.113.10"}) {
    const auto reply = bed.exchange_udp(at(server, kDnsPort), make_query("leak.test", 16));
    CHECK(parse_address_reply(reply.value(), RecordType::kA).code == ReplyCode::kNoSuchName);
  }
  CHECK(World::get().times_asked("leak.test") == 0);

  // A rule with its address makes it an ordinary server. This one echoes.
  bed.gateway().change(allowing({"203.0.113.10:53"}));
  CHECK(bed.exchange_udp(at("203.0.113.10", kDnsPort), "ping") == "ping");
}

TEST_CASE("DNS works over TCP, and for other record types") {
  Testbed bed;
  std::string queries;
  for (const uint16_t type : {1, 16}) {
    append_number(queries, make_query("oNe.test", type).size(), 2);
    queries += make_query("oNe.test", type);
  }
  const auto stream = bed.connect(at("192.0.0.1", kDnsPort));
  stream->write(queries, kTimeout);
  const auto next = [&] {
    return read_exactly(*stream, WireReader(read_exactly(*stream, 2)).number(2));
  };
  CHECK(parse_address_reply(next(), RecordType::kA).records.size() == 1);
  const std::string text_reply = next();
  CHECK(text_reply.starts_with("\x12\x34"));
  CHECK(text_reply.ends_with(make_query("oNe.test", 16).substr(12)));
  CHECK(parse_address_reply(text_reply, RecordType::kA).code == ReplyCode::kNoError);
}

TEST_CASE("an address that the host has no route to is left out of an answer") {
  const Testbed bed;
  CHECK(bed.resolve("two.test", kAaaa).empty());
  CHECK(bed.resolve("two.test") == Texts{"203.0.113.11"});
}

TEST_CASE("a name in SNI or Host opens no other address") {
  Testbed bed(allowing({"one.test"}));
  const auto first_bytes =
      GENERATE(as<std::string (*)(const std::string&)>(), client_hello, http_request);
  CHECK_FALSE(bed.echoes(at("203.0.113.11"), first_bytes("one.test")));
  CHECK(bed.last_reason() == "one.test is allowed, but does not resolve to this address");
  CHECK(bed.echoes(at("203.0.113.10"), first_bytes("one.test")));

  // Nor does an allowed address open the other sites that share it.
  CHECK_FALSE(bed.echoes(at("203.0.113.10"), first_bytes("twin.test")));
  CHECK(bed.gateway().denials().back().name == "twin.test");
}

TEST_CASE("a name does not open its address to TLS or HTTP that names no site") {
  using namespace std::string_literals;
  const std::string first_bytes = GENERATE(values<std::string>({
      client_hello("203.0.113.10"),
      "\x15\3\1\0\2\1\x5a"s + client_hello("twin.test"),
      "\x80\x2e\1\3\3 a ClientHello in the form of SSL 2"s,
      "GET / HTTP/1.0\r\n\r\n",
      http_request("203.0.113.10"),
      "GET http://twin.test/ HTTP/1.1\r\nHost: one.test\r\n\r\n",
      "GET / HTTP/1.1\r\nHost: one.test\r\nHost: twin.test\r\n\r\n",
  }));
  Testbed bed(allowing({"one.test"}));
  bed.resolve("one.test");
  CHECK_FALSE(bed.echoes(at("203.0.113.10"), first_bytes));
  CHECK(bed.last_reason().find("allow the address") != std::string::npos);
  bed.gateway().change(allowing({"one.test", "203.0.113.10"}));
  CHECK(bed.echoes(at("203.0.113.10"), first_bytes));
}

TEST_CASE("on the port of HTTPS, a name opens nothing that the gateway cannot read, but for SSH") {
  Testbed bed(allowing({"one.test"}));
  const auto server = World::get().serve_https("", [](http::Exchange&) {});
  bed.resolve("one.test");
  const auto answer_to = [&](const std::string& first_bytes) {
    const auto stream = bed.connect(at("203.0.113.10", 443));
    stream->write(first_bytes, kTimeout);
    return read_exactly(*stream, 4);
  };
  CHECK(answer_to("SSH-2.0-test\r\n\r\n") == "HTTP");
  CHECK(error_of([&] { answer_to("\x01 \r\n\r\n"); }).code() == ErrorCode::kDisconnected);
}

TEST_CASE("a name does not open its address to QUIC") {
  const std::string version = GENERATE(std::string("\0\0\0\1", 4), std::string("\x6b\x33\x43\xcf"));
  const std::string initial = "\xc3" + version + std::string(1200, 'q');
  Testbed bed(allowing({"one.test"}));
  bed.resolve("one.test");
  CHECK_FALSE(bed.exchange_udp(at("203.0.113.10", 443), "ping"));
  CHECK(bed.last_reason().find("QUIC") != std::string::npos);

  // Nor on another port, in a flow that began as something else.
  const Fd socket = bed.open(at("203.0.113.10"), SOCK_DGRAM);
  const auto echoed_size = [&](std::string data) {
    ::send(socket.get(), data.data(), data.size(), 0);
    REQUIRE(wait_ready(socket.get(), POLLIN, Clock::now() + *kTimeout));
    return ::recv(socket.get(), data.data(), data.size(), 0);
  };
  CHECK(echoed_size("\x80" + std::string(1300, 'v')) == 1301);
  CHECK(echoed_size(initial) == -1);

  bed.gateway().change(allowing({"203.0.113.10"}));
  CHECK(echoed_size(initial) == std::ssize(initial));
  bed.gateway().change(allowing({"one.test"}));
  CHECK(echoed_size("the rest of that connection") == -1);
}

TEST_CASE("a new allow-list resets the connections to other sites at an allowed address") {
  Testbed bed;
  bed.resolve("one.test");
  const auto open_with = [&](const std::string& name) {
    auto stream = bed.connect(at("203.0.113.10"));
    const std::string hello = client_hello(name);
    stream->write(hello, kTimeout);
    read_exactly(*stream, hello.size());
    return stream;
  };
  const auto kept = open_with("one.test");
  const auto other = open_with(GENERATE("twin.test", "203.0.113.10"));
  bed.gateway().change(allowing({"one.test"}));
  error_of([&] {
    other->write("more", kTimeout);
    read_exactly(*other, 4);
  });
  kept->write("more", kTimeout);
  CHECK(read_exactly(*kept, 4) == "more");
}

TEST_CASE("a guest that looked a name up before the gateway started can still connect") {
  const Testbed bed(allowing({"one.test"}));
  CHECK(is_reset(*bed.connect(at("203.0.113.10"))));
  CHECK(bed.echoes(at("203.0.113.10"), client_hello("one.test")));
}

TEST_CASE("a name that turns to a private address gains nothing") {
  Testbed bed(allowing({"rebind.test"}));
  World::get().set_address("rebind.test", "203.0.113.10");
  CHECK(bed.resolve("rebind.test") == Texts{"203.0.113.10"});
  for (const char* address : {"10.9.0.5", "169.254.169.254", kHostAddress}) {
    World::get().set_address("rebind.test", address);
    CHECK(bed.resolve("rebind.test").empty());
    CHECK(bed.gateway().denials().back().address == address);
    CHECK_FALSE(bed.echoes(at(address), client_hello("rebind.test")));
  }
}

TEST_CASE("deny rules close names, addresses and ports") {
  Testbed bed({.deny = {"twin.test", "203.0.113.11", "*:22"}});
  CHECK(bed.resolve("twin.test").empty());
  CHECK_FALSE(bed.echoes(at("203.0.113.10"), client_hello("twin.test")));
  CHECK(bed.last_reason() == "it matches the deny rule twin.test");
  CHECK(bed.echoes(at("203.0.113.10"), client_hello("one.test")));
  CHECK_FALSE(bed.echoes(at("203.0.113.11")));
  CHECK(is_reset(*bed.connect(at("203.0.113.10", kGreetingPort))));
}

TEST_CASE("a change of policy reaches open connections, and a bad one changes nothing") {
  Testbed bed;
  const auto kept = bed.connect(at("203.0.113.10", kGreetingPort));
  const auto cut = bed.connect(at("203.0.113.11", kGreetingPort));
  read_exactly(*kept, 8);
  read_exactly(*cut, 8);

  bed.gateway().change(allowing({"203.0.113.10"}));
  CHECK(is_reset(*cut));
  CHECK(mentions(error_of([&] { bed.gateway().change({.deny = {"ok.test", "a b"}}); }), "deny[1]"));
  error_of([&] { bed.gateway().change({}, [] { throw Error(ErrorCode::kNoSpace, "full"); }); });
  CHECK_FALSE(bed.echoes(at("203.0.113.11")));
  kept->write("more", kTimeout);
  CHECK(read_exactly(*kept, 4) == "more");
}

TEST_CASE("on a new link, old connections fail and new ones work") {
  Testbed bed(allowing({"one.test"}));
  bed.resolve("one.test");
  const auto old = bed.connect(at("203.0.113.10", kGreetingPort));
  read_exactly(*old, 8);
  bed.reconnect();
  CHECK(bed.echoes(at("203.0.113.10")));
  error_of([&] {
    old->write("anyone?", kTimeout);
    old->fill(kTimeout);
  });
}

TEST_CASE("connections past the limit are refused until one ends") {
  Testbed bed({.max_connections = 2});
  std::vector<std::unique_ptr<http::Stream>> streams;
  for (int index = 0; index < 2; ++index) {
    read_exactly(*streams.emplace_back(bed.connect(at("203.0.113.10", kGreetingPort))), 8);
  }
  CHECK_FALSE(bed.echoes(at("203.0.113.10")));
  CHECK(bed.last_reason() == "the sandbox is at its limit of 2 connections");
  streams.back()->finish_writing();
  CHECK_FALSE(streams.back()->fill(kTimeout));
  CHECK(bed.echoes(at("203.0.113.10")));

  for (int index = 0; index < 5; ++index) {
    CHECK(bed.exchange_udp(at("203.0.113.10"), "ping") == "ping");
  }
}

TEST_CASE("a bandwidth limit holds data back and loses none") {
  constexpr uint64_t kLimit = 256 * kKiB;
  const Testbed bed({.bytes_per_second = kLimit});
  std::string data(2 * kLimit, '\0');
  fill_random(to_mutable_bytes(data));
  const auto start = Clock::now();
  CHECK((send_and_get_back(bed, data) == data));
  // The first second's worth is free. A slow machine can only make this more true.
  CHECK(Clock::now() - start > std::chrono::milliseconds(900));
}

TEST_CASE("a guest that takes another address gets nowhere") {
  Testbed bed;
  bed.guest().configure(
      "address add 198.51.100.7/32 dev eth0\nroute add 203.0.113.11 dev eth0 src 198.51.100.7");
  const Fd forged = bed.open(at("203.0.113.11"), SOCK_DGRAM);
  CHECK(::send(forged.get(), "forged", 6, 0) == 6);
  CHECK(bed.exchange_udp(at("203.0.113.10"), "ping") == "ping");
  CHECK(bed.gateway().traffic() == Traffic{4, 4});
}

TEST_CASE("an idle link sends the guest nothing, and a pool leaves no descriptor behind") {
  const auto count_fds = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = count_fds();
  {
    LinkPool pool(helper_path(), 2);
    const Link first = pool.take();
    for (int index = 0; index < 5; ++index) {
      CHECK(pool.take().ipv4.tcp);
    }
    CHECK_FALSE(wait_ready(first.tap.get(), POLLIN, Clock::now()));
  }
  CHECK(count_fds() <= before);
}

}  // namespace
}  // namespace hutch::network
