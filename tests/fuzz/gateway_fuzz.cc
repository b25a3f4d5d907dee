// All that the gateway parses: DNS from both sides, the opening of a connection, rules and tunnel
// files.

#include <array>

#include "base/error.h"
#include "network/dns/message.h"
#include "network/policy/opening.h"
#include "network/policy/policy.h"
#include "network/tunnel/config.h"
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

void fuzz_opening(Input& input) {
  const std::string hello = std::string("\x16\3\1\0\x3e\1\0\0\x3a\3\3"sv) + std::string(32, 'r') +
                            std::string("\0\0\2cc\1\0\0\x0f\0\0\0\x0b\0\x09\0\0\6a.test"sv);
  require(read_opening(hello).name == "a.test");
  const std::string seed = input.one_in(3) ? "GET / HTTP/1.1\r\nHost: a.test:80\r\n\r\n" : hello;
  const Opening opening = read_opening(mutate(input, seed) + input.text(input.below(64)));
  require(opening.name.empty() || parse_host_name(opening.name) == opening.name);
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
  fuzz_opening(input);
  for (const auto target : {fuzz_policy, fuzz_tunnel_file}) {
    try {
      target(input);
    } catch (const Error& error) {
      require(error.code() == ErrorCode::kInvalidArgument);
    }
  }
}

}  // namespace hutch::fuzz
