// The upstream proxy. A scripted one does here what the end-to-end tests' Squid will not.

#include <poll.h>
#include <sys/socket.h>

#include "base/io.h"
#include "http/json.h"
#include "http/socket.h"
#include "http/url.h"
#include "network/proxy/proxy_settings.h"
#include "tests/unit/catch.h"
#include "tests/unit/network/secret_bed.h"

namespace hutch::network {
namespace {

// On the host's loopback. The test's own thread plays it.
struct ScriptedProxy {
  Site site() const {
    return {.proxy = fmt::format("ann:pass/word@localhost:{}", port), .proxy_dns = true};
  }

  bool is_dialled(Deadline by) const { return wait_ready(listener.get(), POLLIN, by); }

  http::Request take_request() {
    REQUIRE(is_dialled(Clock::now() + *kTimeout));
    stream.emplace(Fd(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)));
    return http::read_request(*stream, kTimeout).head;
  }

  const std::string credentials = http::to_base64("ann:pass/word");
  const Fd listener = http::listen_tcp("127.0.0.1", 0);
  const uint16_t port = http::local_port(listener.get());
  std::optional<http::Stream> stream;
};

TEST_CASE("a proxy's URL is read as http_proxy has it") {
  const auto parsed = [](std::string_view text) {
    const ProxyUrl url = ProxyUrl::parse(text);
    return url.login + " " + url.address.text();
  };
  CHECK(parsed("proxy.test:3128") == " proxy.test:3128");
  CHECK(parsed(" HTTP://Proxy.test/ ") == " proxy.test:80");
  CHECK(parsed("http://ann@[::1]:8080") == "ann: [::1]:8080");
  CHECK(parsed("http://corp\\ann:p@ss#%25@10.0.0.1:1") == "corp\\ann:p@ss#% 10.0.0.1:1");
  for (const char* bad : {"", "socks5://a:1", "http://a:0", "http://a/proxy.pac", "http://a b"}) {
    CHECK_THROWS_AS(ProxyUrl::parse(bad), Error);
  }
}

TEST_CASE("a file of the proxy's login has one line, however it ends") {
  for (const char* text : {"ann:50% a", "ann:50% a\n", "\357\273\277ann:50% a\r\n\r\n"}) {
    CHECK(parse_login_file(text) == "ann:50% a");
  }
  for (const char* bad : {"", "\n", "ann", "ann\npass:word"}) {
    CHECK_THROWS_AS(parse_login_file(bad), Error);
  }
}

TEST_CASE("what goes direct is listed as in no_proxy") {
  const NoProxyList list({"a.test, .b.test", "*.c.test d.test:8080,10.0.0.0/8,::1,"});
  for (const char* name : {"a.test", "x.y.a.test", "b.test", "x.b.test", "x.c.test"}) {
    CHECK(list.has(name, 443));
  }
  for (const char* name : {"xa.test", "c.test", "d.test", ""}) {
    CHECK_FALSE(list.has(name, 443));
  }
  CHECK(list.has("x.d.test", 8080));
  CHECK((list.has(at("10.9.0.5")) && list.has(at("::1")) && !list.has(at("203.0.113.10"))));
  CHECK(NoProxyList({"*"}).has(at("203.0.113.10")));
}

TEST_CASE("a server's first bytes may come right behind the proxy's answer") {
  World::get();
  ScriptedProxy proxy;
  const Testbed bed({}, proxy.site());
  const auto guest = bed.connect(at(bed.resolve("outside.test").at(0), kGreetingPort));
  const http::Request request = proxy.take_request();
  CHECK(request.method + " " + request.target == "CONNECT outside.test:22");
  CHECK(request.headers.find("Proxy-Authorization") == "Basic " + proxy.credentials);
  proxy.stream->write("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 Conn", kTimeout);
  proxy.stream->write("ected\r\nContent-Length: 3\r\n\r\nwelcome\n", kTimeout);
  CHECK(read_exactly(*guest, 8) == "welcome\n");
}

TEST_CASE("a proxy that breaks off its answer costs the guest its connection") {
  World::get();
  ScriptedProxy proxy;
  const Testbed bed({}, proxy.site());
  const auto guest = bed.connect(at("203.0.113.10", 443));
  guest->write(client_hello("one.test"), kTimeout);
  CHECK(proxy.take_request().target == "one.test:443");
  proxy.stream->write(GENERATE("HTTP/1.1 200 OK\r\n", "SSH-2.0-no proxy\r\n"), kTimeout);
  proxy.stream.reset();
  CHECK_THROWS_AS(read_exactly(*guest, 1), Error);
  CHECK(contains(bed.last_reason(), "the service's proxy gave no tunnel"));
}

TEST_CASE("the login is masked in a proxy's error page, and a guest's own is dropped") {
  World::get();
  ScriptedProxy proxy;
  const Testbed bed({}, proxy.site());
  const auto guest = bed.connect(at("203.0.113.10", 80));
  guest->write("GET /a?b HTTP/1.1\r\nHost: One.test:81\r\nProxy-Authorization: x\r\n\r\n",
               kTimeout);
  const http::Request request = proxy.take_request();
  CHECK(request.target == "http://one.test/a?b");
  CHECK(request.headers.items("Proxy-Authorization").size() == 1);
  const std::string quoted = http::percent_encode(*request.headers.find("Proxy-Authorization"));
  http::BodyWriter(*proxy.stream, http::Response{503}, http::Framing::of(quoted.size()))
      .finish(quoted);
  CHECK(http::read_response(*guest, "GET", kTimeout).body.read_all(kKiB) ==
        "Basic%20" + std::string(quoted.size() - 8, '*'));
}

TEST_CASE("no rule opens the proxy, and a stand-in leads only to its own name") {
  World::get();
  const ScriptedProxy proxy;
  const Testbed bed({.allow = {"127.0.0.1", kHostAddress}, .deny = {"denied.test:7"}},
                    proxy.site());
  for (const char* address : {"192.0.0.1", kHostAddress}) {
    CHECK_FALSE(bed.echoes(at(address, proxy.port)));
    CHECK(contains(bed.last_reason(), "it is the service's proxy"));
  }
  CHECK(bed.echoes(at("192.0.0.1")));

  const Endpoint stand_in = at(bed.resolve("denied.test").at(0));
  CHECK_FALSE(bed.echoes(stand_in));
  CHECK_FALSE(bed.echoes(at("240.0.0.1")));
  CHECK_FALSE(bed.echoes(at(stand_in.address.text(), 443), client_hello("inner.test")));
  CHECK_FALSE(bed.exchange_udp(at(stand_in.address.text(), 9), "hello"));
  for (const char* local : {"inner.test", "intranet", "a.internal", "10.0x90005", "localhost"}) {
    CHECK(bed.resolve(local).empty());
  }
  CHECK_FALSE(proxy.is_dialled(Clock::now()));
}

}  // namespace
}  // namespace hutch::network
