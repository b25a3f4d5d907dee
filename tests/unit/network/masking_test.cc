// The ways by which a secret's host could give the value back to the guest.

#include <random>

#include "base/format.h"
#include "base/text.h"
#include "http/json.h"
#include "network/secrets/masker.h"
#include "tests/unit/catch.h"
#include "tests/unit/network/secret_bed.h"

namespace hutch::network {
namespace {

std::string feed_in_pieces(Masker masker, const std::string& text, size_t size) {
  std::string output;
  for (size_t at = 0; at < text.size(); at += size) {
    output += masker.feed(text.substr(at, size));
  }
  return output + masker.finish();
}

// A server that sends the head and the body as they are, with no framing of its own.
auto serve_raw(const http::Response& head, const std::string& body) {
  return World::get().serve_https("one.test", [head, body](http::Exchange& exchange) {
    exchange.body().read_all(kKiB);
    exchange.take_over(head).write(body, kTimeout);
  });
}

http::Response upgrade(http::Stream& stream) {
  http::Request request = request_with(kPlaceholder);
  request.headers.add("Upgrade", "websocket");
  http::BodyWriter(stream, request, http::Framing::none()).finish();
  return http::read_response(stream, "GET", kTimeout).head;
}

std::string websocket_frame(uint8_t first, const std::string& payload) {
  return std::string{static_cast<char>(first), static_cast<char>(payload.size())} + payload;
}

TEST_CASE("an answer in a coding that hides the value is refused") {
  const http::Headers headers = GENERATE(values<http::Headers>({
      {{"Content-Encoding", "gzip"}},
      {{"Content-Encoding", "identity"}, {"Content-Encoding", "gzip"}},
      {{"Content-Encoding", "identity, br"}},
      {{"Transfer-Encoding", "gzip, chunked"}},
      {{"Transfer-Encoding", "gzip"}, {"Transfer-Encoding", "chunked"}},
      {{"Transfer-Encoding", "chunked, gzip"}},
      {{"Transfer-Encoding", "gzip"}},
  }));
  SecretBed bed;
  const auto server = serve_raw({200, headers}, "6\r\nopaque\r\n0\r\n\r\n");
  // The server may have kept the value from an earlier request.
  for (const std::string& authorization : {kPlaceholder, std::string("none")}) {
    const Answer answer = ask(*bed.connect_tls("one.test"), request_with(authorization));
    CHECK(answer.head.status == 502);
    CHECK(contains(bed.last_reason(), "coding"));
  }
}

TEST_CASE("an answer that names only harmless codings passes") {
  SecretBed bed;
  const auto server =
      serve_raw({200, {{"Content-Encoding", "Identity"}, {"Transfer-Encoding", "Chunked"}}},
                "18\r\n" + kValue + "\r\n0\r\nX-Trailer: " + kValue + "\r\n\r\n");
  const auto stream = bed.connect_tls("one.test");
  CHECK(ask(*stream, request_with(kPlaceholder)).body == kMask);
  CHECK(stream->buffered().empty());
}

TEST_CASE("a value that a WebSocket server cuts into fragments is masked") {
  SecretBed bed;
  const auto server =
      serve_raw({101, {{"Upgrade", "websocket"}}},
                websocket_frame(0x01, "key " + kValue.substr(0, 9)) +
                    websocket_frame(0x89, kValue) + websocket_frame(0x00, kValue.substr(9, 9)) +
                    websocket_frame(0x80, kValue.substr(18) + "!") + websocket_frame(0x81, "next"));
  const auto stream = bed.connect_tls("one.test");
  REQUIRE(upgrade(*stream).status == 101);
  std::string message;
  std::string kinds;
  while (!kinds.ends_with('\x80')) {
    const std::string header = read_exactly(*stream, 2);
    const std::string payload = read_exactly(*stream, header[1]);
    if (header[0] == '\x89') {
      CHECK(payload == kMask);
    } else {
      kinds += header[0];
      message += payload;
    }
  }
  CHECK(message == "key " + kMask + "!");
  CHECK(kinds == '\x01' + std::string(kinds.size() - 2, '\0') + '\x80');
  CHECK(read_exactly(*stream, 6) == websocket_frame(0x81, "next"));
}

TEST_CASE("a WebSocket that the server compresses unasked is refused") {
  SecretBed bed;
  http::Response head{101, {{"Upgrade", "websocket"}}};
  SECTION("in its handshake") {
    head.headers.add("Sec-WebSocket-Extensions", "permessage-deflate");
    const auto server = serve_raw(head, "");
    CHECK(upgrade(*bed.connect_tls("one.test")).status == 502);
  }
  SECTION("in a frame") {
    const auto server = serve_raw(head, websocket_frame(0xc1, "opaque"));
    const auto stream = bed.connect_tls("one.test");
    REQUIRE(upgrade(*stream).status == 101);
    CHECK(error_of([&] { read_exactly(*stream, 1); }).code() == ErrorCode::kDisconnected);
  }
}

TEST_CASE("ranges of a page are ranges of the masked page") {
  const std::string before(500, 'a');
  const std::string page = before + kValue + std::string(500, 'z');
  const std::string masked = before + kMask + std::string(500, 'z');
  SecretBed bed;
  const auto server = World::get().serve_https("one.test", [&](http::Exchange& exchange) {
    exchange.body().read_all(kKiB);
    const http::Headers& headers = exchange.request().headers;
    const auto range = headers.find("Range") ? headers.find("Range") : headers.find("X-Range");
    if (!range) {
      exchange.respond({200}, page);
      return;
    }
    const size_t dash = range->find('-');
    const auto from = parse_integer<size_t>(range->substr(6, dash - 6));
    const auto to = parse_integer<size_t>(range->substr(dash + 1));
    const size_t first = from.value_or(page.size() - std::min(page.size(), to.value_or(0)));
    const size_t last = std::min(page.size() - 1, from && to ? *to : SIZE_MAX);
    exchange.respond({206, {{"Content-Range", fmt::format("bytes {}-{}/1024", first, last)}}},
                     page.substr(first, last - first + 1));
  });
  const auto stream = bed.connect_tls("one.test");
  const auto get = [&](const std::string& range, const char* header = "Range") {
    http::Request request = request_with(kPlaceholder);
    request.headers.add(header, "bytes=" + range);
    return ask(*stream, request);
  };
  for (const auto& [range, first, last] : {std::tuple("495-509", 495, 509),
                                           {"510-", 510, 1023},
                                           {"-510", 514, 1023},
                                           {"-5000", 0, 1023},
                                           {"0-0", 0, 0},
                                           {"1020-18446744073709551615", 1020, 1023}}) {
    const Answer answer = get(range);
    CHECK(answer.head.status == 206);
    CHECK(answer.head.headers.find("Content-Range") ==
          fmt::format("bytes {}-{}/1024", first, last));
    CHECK(answer.body == masked.substr(first, last - first + 1));
  }
  CHECK(get("500-509,510-523").body == masked);
  const Answer past_the_end = get("1024-");
  CHECK(past_the_end.head.status == 416);
  CHECK(past_the_end.head.headers.find("Content-Range") == "bytes */1024");
  CHECK(get("500-509", "X-Range").head.status == 502);
}

TEST_CASE("a short value is masked in the Basic credentials that carried it") {
  SecretBed bed;
  bed.hub().secrets().set("", "KEY", "1234", {});
  const auto server = World::get().serve_https("one.test", bed.echo());
  const auto request = request_with("Basic " + http::to_base64("me:" + kPlaceholder));
  CHECK(ask(*bed.connect_tls("one.test"), request).body == "Basic **********==");
}

TEST_CASE("the masker knows a value in the forms that servers give it") {
  const std::string value = "Key/with+odd&Letters?>>>";
  std::string wide;
  for (const char letter : value) {
    wide += std::string(wide.empty() ? 0 : 1, '\0') + letter;
  }
  std::string url_safe = http::to_base64(value);
  std::ranges::replace(url_safe, '+', '-');
  std::ranges::replace(url_safe, '/', '_');
  const std::string form = GENERATE_COPY(values<std::string>({
      R"(Key\/with+odd&Letters?>>>)",
      R"(Key/with\u002Bodd\u0026Letters?\u003e\u003e\u003e)",
      "Key%2Fwith%2Bodd%26Letters%3F%3E%3E%3E",
      "Key&#x2F;with&#43;odd&amp;Letters?&gt;&gt;&gt;",
      to_lower(value),
      to_hex(to_bytes(value)),
      url_safe,
      wide,
  }));
  Masker masker;
  masker.add(value);
  for (const size_t size : {1, 7, 1000}) {
    CHECK(feed_in_pieces(masker, "100% <" + form + "> &c", size) ==
          "100% <" + std::string(form.size(), '*') + "> &c");
  }
}

TEST_CASE("the masker knows a value that a server has trimmed, or taken apart") {
  Masker masker;
  masker.add(" short ");
  masker.add("Bearer " + kValue);
  CHECK(feed_in_pieces(masker, "<short> Bearer <" + kValue + ">", 5) ==
        "<*****> Bearer <" + kMask + ">");
}

TEST_CASE("a value that begins with another is masked whole") {
  Masker masker;
  masker.add("account");
  masker.add("account-password");
  CHECK(feed_in_pieces(masker, "<account-password>", 9) == "<****************>");
}

TEST_CASE("the masker finds a value however the stream is cut") {
  const std::string text = "a" + kValue + kValue + "\nsk-live-0" + kValue + "sk";
  std::mt19937 random(1);  // NOLINT(cert-msc*): seeded on purpose
  for (int round = 0; round < 200; ++round) {
    Masker masker;
    masker.add(kValue);
    std::string output;
    for (size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1 + random() % 30;
      output += masker.feed(text.substr(at, size));
    }
    CHECK(output + masker.finish() == "a" + kMask + kMask + "\nsk-live-0" + kMask + "sk");
  }
}

TEST_CASE("what the masker holds back says nothing about the value") {
  Masker masker;
  masker.add(kValue);
  const std::string padding(100, '.');
  for (const char* guess : {"sk-live-01", "sk-lzzzzzz"}) {
    Masker fed = masker;
    CHECK(fed.feed(padding + guess) == padding);
    CHECK(fed.flush().empty());
  }
  for (const char* before : {"", "a", "ab"}) {
    std::string encoded = http::to_base64(before + kValue + "!");
    masker.mask(encoded);
    CHECK(contains(encoded, std::string(30, '*')));
  }
}

}  // namespace
}  // namespace hutch::network
