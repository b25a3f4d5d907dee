// All that the gateway parses: DNS from both sides, the opening of a connection and its later
// bytes, the answers of a secret's host, rules and tunnel files.

#include <array>

#include "base/unix_socket.h"
#include "hutch/error.h"
#include "network/dns/message.h"
#include "network/policy/policy.h"
#include "network/policy/sniffed_protocol.h"
#include "network/replies/reply_tracker.h"
#include "network/secrets/masked_websocket.h"
#include "network/secrets/ranges.h"
#include "network/tunnel/config.h"
#include "network/wire.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {
namespace {

using namespace network;  // NOLINT(google-build-using-namespace)
using namespace std::string_view_literals;

// Random bytes seldom get past a parser's first check, so these are mixed in.
template <size_t kCount>
std::string compose(Input& input, const std::array<std::string_view, kCount>& words) {
  std::string text;
  for (uint32_t left = input.below(24); left > 0; --left) {
    text += input.one_in(4) ? input.text(input.below(8)) : words.at(input.below(kCount));
  }
  return text;
}

std::string mutate(Input& input, std::string text) {
  for (uint32_t left = input.below(4); left > 0; --left) {
    text.replace(input.below(text.size() + 1), input.below(3), input.text(input.below(3)));
  }
  return text;
}

void fuzz_dns(Input& input) {
  const std::string query =
      mutate(input, std::string("ID\1\0\0\1\0\0\0\0\0\0\1a\4test\0\0\1\0\1"sv));
  const std::optional<Question> question = parse_question(query + input.text(input.below(64)));
  if (!question) {
    return;
  }
  require(question->name.empty() || parse_host_name(question->name) == question->name);
  const AddressRecord record{Address(bytes_of(input.any<uint32_t>()))};
  const std::string upstream = mutate(input, make_reply(*question, {.records = {record, record}}));
  require(parse_address_reply(upstream, RecordType::kA).records.size() <= 16);
  require(fit_for_udp(*question, adopt_reply(*question, upstream)).size() <= 512);
}

void fuzz_sniffer(Input& input) {
  const std::string hello = std::string("\x16\3\1\0\x3e\1\0\0\x3a\3\3"sv) + std::string(32, 'r') +
                            std::string("\0\0\2cc\1\0\0\x0f\0\0\0\x0b\0\x09\0\0\6a.test"sv);
  require(sniff_protocol(hello).name == "a.test");
  const std::string seed = input.one_in(3) ? "GET / HTTP/1.1\r\nHost: a.test:80\r\n\r\n" : hello;
  const SniffedProtocol opening = sniff_protocol(mutate(input, seed) + input.text(input.below(64)));
  require(opening.name.empty() || parse_host_name(opening.name) == opening.name);
}

void fuzz_replies(Input& input) {
  constexpr std::array kWords = {"GET / HTTP/1.1\r\n\r\n"sv,
                                 "HEAD / HTTP/1.1\r\n\r\n"sv,
                                 "HTTP/1.1 100 Continue\r\n\r\n"sv,
                                 "HTTP/1.1 200 OK\r\n"sv,
                                 "Transfer-Encoding: chunked\r\n\r\n"sv,
                                 "Content-Length: 1\r\n\r\n"sv,
                                 "1\r\nx\r\n"sv,
                                 "0\r\n\r\n"sv,
                                 "\x16\3\3\0\x29\x13\x13\x13\x13\x13\x13\x13\x13\x13\x13\x13\x13"sv,
                                 "\x17\3\3\0\1x"sv,
                                 "\x17\3\3\0\x40"sv,
                                 "\0\0\0\1\1\0\0\0\1"sv};
  constexpr std::array kKinds = {SniffedProtocol::Kind::kHttp, SniffedProtocol::Kind::kHttp2,
                                 SniffedProtocol::Kind::kTls};
  ReplyTracker tracker;
  tracker.choose_protocol({kKinds.at(input.below(kKinds.size())), "", input.one_in(2)}, "");
  const Deadline now = Clock::now();
  for (uint32_t left = input.below(32); left > 0; --left) {
    const std::string word(kWords.at(input.below(kWords.size())));
    const std::string bytes = input.one_in(4) ? mutate(input, word) : word;
    tracker.see(input.one_in(2) ? Side::kGuest : Side::kServer, bytes, now);
    require(tracker.awaited_until() <= now + ReplyTracker::kLongestWait);
  }
  const std::string datagram = input.text(input.below(8)) + std::string(1195, '\0');
  require(!may_be_quic(datagram, 7) || datagram.size() >= 1200);
}

constexpr std::string_view kValue = "the/value+of a key";

Masker make_masker() {
  Masker masker;
  masker.add(kValue);
  return masker;
}

void fuzz_masker(Input& input) {
  constexpr std::array kWords = {kValue, "the%2Fvalue"sv, "\\u002b"sv, "of+a+key"sv, "&#x"sv,
                                 "&#"sv, ";"sv,           "%"sv,       "\\"sv,       "\n"sv};
  const std::string text = compose(input, kWords);
  Masker masker = make_masker();
  std::string output;
  for (size_t at = 0, size = 0; at < text.size(); at += size) {
    size = 1 + input.below(40);
    output += masker.feed(text.substr(at, size));
  }
  output += masker.finish();
  require(output.size() == text.size() && output.find(kValue) == std::string::npos);
}

// Only the last frame's payload may be cut short.
void require_masked_messages(std::string_view bytes) {
  std::string message;
  for (WireReader frames(bytes); !frames.empty();) {
    const uint64_t kind = frames.number(1);
    uint64_t length = frames.number(1);
    length = length < 126 ? length : frames.number(length == 126 ? 2 : 8);
    std::string control;
    std::string& payload = (kind & 0x08) != 0 ? control : message;
    payload += frames.take(std::min(length, frames.rest().size()));
    require(payload.find(kValue) == std::string::npos);
    if ((kind & 0x80) != 0) {
      payload.clear();
    }
  }
}

void fuzz_websocket(Input& input) {
  constexpr std::array kWords = {"\x81\x12"sv, "\x01\x12"sv,     "\x80\0"sv,
                                 "\x89\x12"sv, "\0\x7e\0\x12"sv, "\x82\x7f\0\0\0\0\0\0\0\x12"sv,
                                 kValue};
  auto [client, to_client] = make_socket_pair();
  auto [server, to_server] = make_socket_pair();
  std::array<http::Stream, 4> ends = {
      http::Stream(std::move(client)), http::Stream(std::move(server)),
      http::Stream(std::move(to_client)), http::Stream(std::move(to_server))};
  auto& [guest, host, near, far] = ends;
  host.write(compose(input, kWords), http::kForever);
  host.finish_writing();
  guest.finish_writing();
  relay_masked_websocket(near, far, make_masker());
  while (guest.fill(http::kForever)) {
  }
  require_masked_messages(guest.buffered());
}

void fuzz_ranges(Input& input) {
  http::Headers request{{"Range", mutate(input, input.one_in(2) ? "bytes=60-70" : "bytes=-9")}};
  const std::optional<ByteRange> wanted = widen_range(request, 50);
  http::Response response{206, {{"Content-Range", mutate(input, "bytes 10-120/999")}}};
  try {
    const Excerpt excerpt = narrow_range(response, wanted).value();
    require((excerpt.size == 0) == (response.status == 416));
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kUnsupported);
  }
}

void fuzz_policy(Input& input) {
  constexpr std::array kWords = {"*"sv, "."sv,  "a.test"sv, ":"sv, "::"sv, "["sv,        "]"sv,
                                 "/"sv, "80"sv, "0"sv,      "-"sv, "8"sv,  "11.0.0.0"sv, "ffff"sv};
  const std::string rule = compose(input, kWords).substr(0, input.below(32));
  const Destination anywhere{{Address(to_bytes(input.text(4).append(4, '\0').substr(0, 4))), 80}};
  // Whatever a rule opens, the same rule closes.
  if (!Policy({.mode = Mode::kAllowList, .allow = {rule}}).judge(anywhere, "a.test")) {
    require(Policy({.deny = {rule}}).judge(anywhere, "a.test").has_value());
  }
}

void fuzz_tunnel_file(Input& input) {
  constexpr std::string_view kKey = "yAnz5TF+lXXJte14tji3zlMNq+hd2rYUIgJBgB3fBmk=\n";
  const TunnelConfig config = parse_tunnel_config(mutate(
      input, "[Interface]\nPrivateKey=" + std::string(kKey) + "Address=10.0.0.1/8,::2\nDNS=::1\n" +
                 "[Peer]\nPublicKey=" + std::string(kKey) + "AllowedIPs=::/0\nEndpoint=[::1]:1\n"));
  require(config.private_key.size() == 32);
}

}  // namespace

void run(Input& input) {
  fuzz_dns(input);
  fuzz_sniffer(input);
  fuzz_replies(input);
  fuzz_masker(input);
  fuzz_websocket(input);
  fuzz_ranges(input);
  for (const auto target : {fuzz_policy, fuzz_tunnel_file}) {
    try {
      target(input);
    } catch (const Error& error) {
      require(error.code() == ErrorCode::kInvalidArgument);
    }
  }
}

}  // namespace hutch::fuzz
