#include <future>

#include "base/format.h"
#include "base/size.h"
#include "http/json.h"
#include "network/secrets/certificates.h"
#include "tests/unit/catch.h"
#include "tests/unit/network/secret_bed.h"

namespace hutch::network {
namespace {

TEST_CASE("the server gets the value, and the guest a masked echo, on one kept-alive connection") {
  SecretBed bed;
  const auto server = World::get().serve_https("one.test", bed.echo());
  const auto stream = bed.connect_tls("one.test");

  const Answer bearer = ask(*stream, request_with("Bearer " + kPlaceholder));
  CHECK(bed.last_seen() == "Bearer " + kValue);
  CHECK(bearer.body == "Bearer " + kMask);
  CHECK(bearer.head.headers.find("X-Echo") == "Bearer " + kMask);

  const Answer basic = ask(*stream, request_with("basic " + http::to_base64("me:" + kPlaceholder)));
  CHECK(bed.last_seen() == "Basic " + http::to_base64("me:" + kValue));
  CHECK(basic.body == "Basic " + std::string(36, '*'));

  // Bodies are never rewritten on the way out.
  const std::string body = std::string(3 * kMiB, 'x') + kPlaceholder;
  CHECK((ask(*stream, request_with("none"), body).body == "none" + body));

  bed.hub().secrets().set("", "KEY", "rotated-value", {});
  ask(*stream, request_with(kPlaceholder));
  CHECK(bed.last_seen() == "rotated-value");
  bed.hub().secrets().remove("", "KEY");
  ask(*stream, request_with(kPlaceholder));
  CHECK(bed.last_seen() == kPlaceholder);
}

TEST_CASE("the value goes to no other host, and never over plain HTTP") {
  SecretBed bed;
  SECTION("another name on the same address") {
    const auto server = World::get().serve_https("twin.test", bed.echo());
    ask(*bed.connect_tls("twin.test"), request_with(kPlaceholder, "twin.test"));
    CHECK(bed.last_seen() == kPlaceholder);
  }
  SECTION("plain HTTP") {
    const auto server = World::get().serve_https("", bed.echo());
    ask(*bed.connect(at("203.0.113.10", 443)), request_with(kPlaceholder));
    CHECK(bed.last_seen() == kPlaceholder);
  }
  SECTION("a server that cannot prove the name") {
    const auto server = World::get().serve_https("twin.test", bed.echo());
    const Answer answer = ask(*bed.connect_tls("one.test"), request_with(kPlaceholder));
    CHECK(answer.head.status == 502);
    CHECK(contains(bed.last_reason(), "certificate is not trusted"));
    CHECK(bed.last_seen().empty());
  }
  SECTION("a request that names another site") {
    const auto server = World::get().serve_https("one.test", bed.echo());
    std::vector<http::Request> requests(4, request_with(kPlaceholder));
    requests[0].headers.set("Host", "twin.test");
    requests[1].headers.add("Host", "twin.test");
    requests[2].headers.set("Host", "one.test:@twin.test");
    requests[3].target = "https://twin.test/";
    for (const http::Request& request : requests) {
      CHECK(ask(*bed.connect_tls("one.test"), request).head.status == 421);
    }
    CHECK(bed.last_seen().empty());
  }
  SECTION("a secret that was taken from the sandbox") {
    const auto server = World::get().serve_https("one.test", bed.echo());
    const auto stream = bed.connect_tls("one.test");
    bed.gateway().change({});
    error_of([&] { ask(*stream, request_with(kPlaceholder)); });
    ask(*bed.connect_tls("one.test"), request_with(kPlaceholder));
    CHECK(bed.last_seen() == kPlaceholder);
  }
}

TEST_CASE("each server-sent event arrives before the next is sent") {
  SecretBed bed;
  std::promise<void> first_arrived;
  const auto server = World::get().serve_https("one.test", [&](http::Exchange& exchange) {
    http::BodyWriter& events = exchange.begin({200, {{"Content-Type", "text/event-stream"}}});
    events.write("data: one\n\n");
    first_arrived.get_future().wait();
    events.write("data: " + kValue.substr(0, 9));
    events.finish(kValue.substr(9) + "\n\n");
  });
  const auto stream = bed.connect_tls("one.test");
  http::BodyWriter(*stream, request_with(kPlaceholder), http::Framing::none()).finish();
  auto response = http::read_response(*stream, "POST", kTimeout);
  std::string first(64, '\0');
  first.resize(response.body.read(first));
  first_arrived.set_value();
  CHECK(first == "data: one\n\n");
  CHECK(response.body.read_all(kKiB) == "data: " + kMask + "\n\n");
}

TEST_CASE("a WebSocket passes frame by frame, masked") {
  SecretBed bed;
  const auto frame = [](const std::string& text) {
    return text.size() < 126 ? fmt::format("\x81{:c}{}", text.size(), text)
                             : fmt::format("\x81\x7e\x1\x1{:257}", text);
  };
  const auto server = World::get().serve_https("one.test", [&](http::Exchange& exchange) {
    const std::string key(exchange.request().headers.find("Authorization").value_or(""));
    http::Stream& socket = exchange.take_over({101, {{"Upgrade", "websocket"}}});
    socket.write(frame("key " + key), kTimeout);
    socket.write(frame(read_exactly(socket, 200) + key), kTimeout);
  });
  const auto stream = bed.connect_tls("one.test");
  http::Request request = request_with(kPlaceholder);
  request.headers.add("Upgrade", "websocket");
  http::BodyWriter(*stream, request, http::Framing::none()).finish();
  REQUIRE(http::read_response(*stream, "GET", kTimeout).head.status == 101);
  CHECK(read_exactly(*stream, 6 + kMask.size()) == frame("key " + kMask));
  stream->write(std::string(200, 'x'), kTimeout);
  CHECK(read_exactly(*stream, 261) == frame(std::string(200, 'x') + kMask));
}

TEST_CASE("the store encrypts, keeps scopes apart, and refuses bad input without repeating it") {
  const Path folder = World::get().folder() / "store";
  Vault vault(folder / "key");
  SecretStore store(vault, folder);
  store.set("alice", "KEY", kValue, {"one.test"});
  CHECK(store.list("alice").at(0).hosts == std::vector<std::string>{"one.test"});
  CHECK(store.list("../alice").empty());
  CHECK(error_of([&] { store.require("bob", "KEY"); }).code() == ErrorCode::kNotFound);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    CHECK((entry.is_directory() || !contains(read_file(entry), kValue)));
  }

  Vault other_vault(folder / "other-key");
  CHECK(mentions(error_of([&] { SecretStore(other_vault, folder).list("alice"); }), "other-key"));

  const auto refusal = [&](std::string key, std::string value, std::vector<std::string> hosts) {
    const Error error = error_of([&] { store.set("alice", key, value, hosts); });
    CHECK_FALSE(contains(error.what(), kValue));
    return error;
  };
  CHECK(mentions(refusal("KEY=" + kValue, kValue, {"one.test"}), "environment variable"));
  CHECK(mentions(refusal("KEY", kValue + "\r\nX: y", {"one.test"}), "one line"));
  CHECK(mentions(refusal("NEW", kValue, {}), "hosts"));
  CHECK(mentions(refusal("KEY", kValue, {"*"}), "is a name"));
}

TEST_CASE("bad CA roots are refused by line") {
  const std::string root = World::get().root();
  std::string untidy = "# Our root\r\n\r\n";
  for (const char letter : root) {
    untidy += letter == '\n' ? "\r\n" : std::string(1, letter);
  }
  CHECK(clean_certificates(untidy + untidy) == root + root);
  CHECK(mentions(error_of([] { clean_certificates("hello"); }), "expected PEM"));
  CHECK(mentions(error_of([&] { clean_certificates("\n\n" + root.substr(0, 200)); }), "line 3"));
  CHECK(mentions(error_of([&] { clean_certificates(root + "-----BEGIN PRIVATE KEY-----\n"); }),
                 "not a certificate"));
}

}  // namespace
}  // namespace hutch::network
