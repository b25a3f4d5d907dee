// All that the gateway parses: DNS from both sides, a connection's first and later bytes, the
// requests to a secret's host and its answers, rules, WireGuard files, CA roots and sealed files.
// Every socket here is one end of a Unix socket pair, so nothing reaches a network.

#include <array>
#include <thread>

#include "base/codec.h"
#include "base/temporary_folder.h"
#include "base/unix_socket.h"
#include "http/json.h"
#include "hutch/error.h"
#include "network/dns/message.h"
#include "network/flows/dns_flow.h"
#include "network/hub.h"
#include "network/link/helper_protocol.h"
#include "network/policy/policy.h"
#include "network/policy/sniffed_protocol.h"
#include "network/replies/reply_tracker.h"
#include "network/secrets/certificates.h"
#include "network/secrets/interception.h"
#include "network/secrets/masked_websocket.h"
#include "network/secrets/ranges.h"
#include "network/secrets/substitution.h"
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

constexpr std::string_view kQuery = "ID\1\0\0\1\0\0\0\0\0\0\1a\4test\0\0\1\0\1"sv;

void fuzz_dns(Input& input) {
  const std::string query = mutate(input, std::string(kQuery));
  const std::optional<Question> question = parse_question(query + input.text(input.below(64)));
  if (!question) {
    return;
  }
  require(question->name.empty() || parse_host_name(question->name) == question->name);
  const AddressRecord record{Address(bytes_of(input.any<uint32_t>()))};
  const AddressRecord ipv6_record{Address::of("2001:db8::1")};
  const std::string upstream =
      mutate(input, make_reply(*question, {.records = {record, ipv6_record, record}}));
  for (const RecordType type : {RecordType::kA, RecordType::kAaaa}) {
    require(parse_address_reply(upstream, type).records.size() <= 16);
  }
  require(fit_for_udp(*question, adopt_reply(*question, upstream)).size() <= 512);
}

void fuzz_sniffer(Input& input) {
  const std::string hello = std::string("\x16\3\1\0\x47\1\0\0\x43\3\3"sv) + std::string(32, 'r') +
                            std::string("\0\0\2cc\1\0\0\x18\0\0\0\x0b\0\x09\0\0\6a.test"sv) +
                            std::string("\0\x10\0\5\0\3\2h2"sv);
  require(sniff_protocol(hello).name == "a.test" && sniff_protocol(hello).offers_http2);
  const std::string seed =
      input.one_in(3) ? "GET http://a.test/ HTTP/1.1\r\nHost: a.test:80\r\n\r\n" : hello;
  const SniffedProtocol sniffed = sniff_protocol(mutate(input, seed) + input.text(input.below(64)));
  require(sniffed.name.empty() || parse_host_name(sniffed.name) == sniffed.name);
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
      input, "[Interface]\nPrivateKey=" + std::string(kKey) +
                 "Address=10.0.0.1/8,::2\nDNS=::1,a\nMTU=1280\n" +
                 "[Peer]\nPublicKey=" + std::string(kKey) + "PresharedKey=" + std::string(kKey) +
                 "AllowedIPs=::/0\nEndpoint=[::1]:1\nPersistentKeepalive=9 # s\n"));
  require(config.private_key.size() == 32);
}

// Through the codec that hutch-net decodes its requests with.
void fuzz_helper_request(Input& input) {
  const TunnelConfig tunnel{.addresses = {Prefix::of("10.0.0.1/8")}, .peers = {{"key"}}};
  try {
    decode<HelperRequest>(to_bytes(input.damage(encode(HelperRequest{.tunnel = tunnel}))));
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kMalformedData);
  }
}

void fuzz_secret(Input& input) {
  const Secret secret{{mutate(input, "KEY"), {mutate(input, "*.a.test:443")}},
                      mutate(input, "value")};
  check_secret(secret);
  require(secret.info.key.find_first_of("/.=") == std::string::npos);
  require(secret.value.find_first_of("\r\n") == std::string::npos);
}

// What is slow to make, and so is made once: a hub with the secret KEY for a.test, and a sandbox's
// profile that has that secret. The hub's authority also certifies the test's server.
struct Fixture {
  Fixture() {
    hub.secrets().set("", "KEY", std::string(kValue), {"a.test"});
    trust_certificates(guest_tls, root);
  }

  TemporaryFolder folder;
  Hub hub{{.folder = folder.path()}};
  const std::string root = hub.authority().certificate();
  const std::shared_ptr<const Profile> profile =
      std::make_shared<Profile>(Settings{.secrets = {"KEY"}, .ca_roots = root});
  const http::TlsContext guest_tls = http::TlsContext::client();
};

Fixture& fixture() {
  static Fixture made;
  return made;
}

std::string read_to_end(http::Stream& stream) {
  std::string bytes;
  try {
    do {
      bytes += stream.buffered();
      stream.consume(stream.buffered().size());
    } while (stream.fill(http::kForever));
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kDisconnected);
  }
  return bytes;
}

// In mode none the resolver answers every question itself, and asks no name server.
void fuzz_dns_over_tcp(Input& input) {
  EventLoop loop;
  Hub& hub = fixture().hub;
  EgressFilter filter(hub, std::make_shared<Profile>(Settings{.mode = Mode::kNone}),
                      std::make_shared<DenialLog>());
  std::atomic<uint64_t> total = 0;
  const DescriptorShare descriptors(*hub.options().descriptors, "", "");
  FlowContext context{loop,          filter,       hub.secret_proxy(),
                      nullptr,       descriptors,  {loop, filter, descriptors},
                      {loop, total}, {loop, total}};
  auto [guest_end, gateway_end] = make_socket_pair(SOCK_STREAM | SOCK_NONBLOCK);
  std::shared_ptr<Flow> flow = std::make_shared<DnsFlow>(context, std::move(gateway_end));
  flow->start({}, [&] { flow.reset(); });

  std::string query;
  append_number(query, kQuery.size(), 2);
  query += kQuery;
  const std::string queries = mutate(input, query + query);
  http::Stream guest(std::move(guest_end));
  guest.write(queries, http::kForever);
  guest.finish_writing();
  while (flow) {
    loop.run_once(std::chrono::milliseconds(-1));
  }
  const std::string replies = read_to_end(guest);
  require(queries != query + query || replies.size() == queries.size());
  for (WireReader reader(replies); !reader.empty();) {
    require(parse_address_reply(reader.counted(2), RecordType::kA).records.empty());
  }
}

void fuzz_substitution(Input& input) {
  const std::string placeholder = placeholder_of("KEY");
  const std::string basic = "Basic " + http::to_base64(mutate(input, "me:" + placeholder));
  http::Headers headers{{"Authorization", mutate(input, basic)},
                        {"X-Key", mutate(input, placeholder + placeholder)}};
  const Masker masker = substitute_secrets(headers, {{{"KEY"}, std::string(kValue)}});
  for (auto& [name, value] : headers) {
    require(value.find(placeholder) == std::string::npos);
    masker.mask(value);
    require(value.find(kValue) == std::string::npos);
  }
}

// Sends a request through the secret proxy to a server that gives this answer, and returns what the
// guest gets.
std::string intercept(const std::string& request, const std::string& answer) {
  Hub& hub = fixture().hub;
  std::pair<Fd, Fd> to_guest = make_socket_pair();
  std::pair<Fd, Fd> to_server = make_socket_pair();
  const std::jthread proxy([&] {
    serve_interception({.guest = std::move(to_guest.first),
                        .server = std::move(to_server.first),
                        .name = "a.test",
                        .profile = fixture().profile,
                        .denials = std::make_shared<DenialLog>(),
                        .reply = std::make_shared<PendingReply>()},
                       hub.secrets(), hub.authority(), {});
  });
  const std::jthread host([&] {
    try {
      http::Stream server(std::move(to_server.second));
      server.accept_tls(hub.authority().server_context_for("a.test"), http::kForever);
      server.fill(http::kForever);
      server.write(answer, http::kForever);
      server.finish_writing();
      read_to_end(server);
    } catch (const Error& error) {
      require(error.code() == ErrorCode::kDisconnected);
    }
  });
  http::Stream guest(std::move(to_guest.second));
  guest.connect_tls(fixture().guest_tls, "a.test", http::kForever);
  guest.write(request, http::kForever);
  guest.finish_writing();
  return read_to_end(guest);
}

void fuzz_interception(Input& input) {
  constexpr std::array kAnswers = {
      "200 OK\r\nX-Echo: {0}\r\nContent-Encoding: identity\r\nContent-Length: 18\r\n\r\n{0}"sv,
      "200 OK\r\nTransfer-Encoding: chunked\r\n\r\n12\r\n{0}\r\n0\r\nX-Echo: {0}\r\n\r\n"sv,
      "206 Partial Content\r\nContent-Range: bytes 0-17/18\r\n\r\n{0}"sv,
      "101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n\x81\x12{0}"sv};
  const std::string request =
      "GET / HTTP/1.1\r\nHost: a.test:443\r\nRange: bytes=2-9\r\nUpgrade: websocket\r\nX-Key: " +
      placeholder_of("KEY") + "\r\n\r\n";
  const std::string answer =
      "HTTP/1.1 " + fmt::format(fmt::runtime(kAnswers.at(input.below(kAnswers.size()))), kValue);
  const std::string sent = input.one_in(2) ? mutate(input, request) : request;
  const std::string answered = input.one_in(2) ? mutate(input, answer) : answer;
  const std::string received = intercept(sent, answered);
  if (sent == request && answered == answer) {
    require(received.find("********") != std::string::npos);
  }
  // A frame's length byte can spell a part of the value, so fuzz_websocket() checks those.
  require(received.starts_with("HTTP/1.1 101") || received.find(kValue) == std::string::npos);
}

void fuzz_ca_roots(Input& input) {
  require(clean_certificates(mutate(input, fixture().root + fixture().root))
              .starts_with("-----BEGIN CERTIFICATE-----"));
}

// A sealed file gives back exactly what was stored, or is refused as damaged.
void fuzz_sealed_files(Input& input) {
  Hub& hub = fixture().hub;
  const Path copies = fixture().folder.path() / "copies";
  try {
    if (input.one_in(2)) {
      SecretStore store(hub.vault(), copies);
      store.set_sealed("", "KEY", input.damage(hub.secrets().sealed("", "KEY")));
      for (const Secret& secret : store.find_for({.secrets = {"KEY"}}, "a.test", 443)) {
        require(secret.value == kValue);
      }
    } else {
      make_private_directories(copies);
      replace_file(copies / "authority", input.damage(hub.authority().sealed()),
                   Durability::kCached);
      require(Authority(hub.vault(), copies / "authority").certificate() == fixture().root);
    }
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kMalformedData);
  }
}

// Each target gets all of the input, so that the later ones do not find it used up.
void run_on_copy(void (&target)(Input&), Input input) {
  target(input);
}

// For what a user writes, which may be refused.
void run_on_setting(void (&target)(Input&), Input input) {
  try {
    target(input);
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kInvalidArgument);
  }
}

}  // namespace

void run(Input& input) {
  // These make keys or TLS handshakes, and would leave the others few runs.
  if (input.one_in(4)) {
    run_on_copy(fuzz_interception, input);
    run_on_copy(fuzz_sealed_files, input);
    run_on_setting(fuzz_ca_roots, input);
    return;
  }
  for (const auto target : {fuzz_dns, fuzz_dns_over_tcp, fuzz_sniffer, fuzz_replies, fuzz_masker,
                            fuzz_websocket, fuzz_ranges, fuzz_substitution, fuzz_helper_request}) {
    run_on_copy(*target, input);
  }
  for (const auto target : {fuzz_policy, fuzz_tunnel_file, fuzz_secret}) {
    run_on_setting(*target, input);
  }
}

}  // namespace hutch::fuzz
