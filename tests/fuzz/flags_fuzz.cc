// What an operator writes: a file of flags, the proxy's URL, and the list of what goes direct. And
// what a proxy answers to a CONNECT.

#include <array>
#include <string>

#include "cli/flag_file.h"
#include "http/reader.h"
#include "hutch/error.h"
#include "network/proxy/proxy_settings.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {
namespace {

constexpr const char* kSecretWord = "hunter2";

template <size_t kCount>
std::string one_of(Input& input, const std::array<const char*, kCount>& choices) {
  return choices.at(input.below(kCount));
}

// However the file is saved, it has the same flags. Returns its text.
std::string fuzz_forms(Input& input) {
  const std::string newline = one_of(input, std::array{"\n", "\r\n", "\r"});
  std::string text = one_of(input, std::array{"", "\xef\xbb\xbf"});
  std::vector<cli::FlagLine> expected;
  for (size_t number = 1, last = input.below(6); number <= last; ++number) {
    text += one_of(input, std::array{"", " ", "\t"});
    if (input.one_in(4)) {
      text += one_of(input, std::array{"", "# a = 'b", "; c"}) + newline;
      continue;
    }
    text += one_of(input, std::array{"no-proxy", "--no-proxy", "NO_PROXY"});
    expected.push_back({number, "--no-proxy"});
    if (!input.one_in(4)) {
      const std::string value = one_of(input, std::array{"4G", "a b", "a#b=c", "C:\\it's"});
      const std::string mark = one_of(input, std::array{"", "\""});
      text += one_of(input, std::array{"=", " = ", " ", "\t=\t"});
      text.append(mark).append(value).append(mark);
      expected.back().value = value;
    }
    text += one_of(input, std::array{"", "  ", " # why", "\t#"}) + newline;
  }
  require(cli::parse_flag_file(text, "file") == expected);
  return text;
}

void fuzz_flag_file(Input& input) try {
  const std::string text = input.damage(fuzz_forms(input));
  cli::parse_flag_file(text + input.text(input.below(40)), "file");
} catch (const Error& error) {
  require(error.code() == ErrorCode::kInvalidArgument);
  require(std::string_view(error.what()).starts_with("file:"));
}

void fuzz_proxy_url(Input& input) try {
  const std::string host = one_of(input, std::array{"@proxy.test:3128/", "@[::1]:8", "@10.0.0.1"});
  const std::string start = input.damage("http://ann%40corp:");
  const network::ProxyUrl url = network::ProxyUrl::parse(start + kSecretWord + input.damage(host));
  const network::ProxyUrl again = network::ProxyUrl::parse(url.text());
  require(again.login == url.login && again.address.text() == url.address.text());
} catch (const Error& error) {
  require(error.code() == ErrorCode::kInvalidArgument);
  require(std::string_view(error.what()).find(kSecretWord) == std::string_view::npos);
}

void fuzz_login_file(Input& input) try {
  const std::string login = network::parse_login_file(input.damage("ann:50% a\r\n"));
  require(network::ProxyUrl::parse(network::ProxyUrl{{"proxy.test", 1}, login}.text()).login ==
          login);
} catch (const Error& error) {
  require(error.code() == ErrorCode::kInvalidArgument);
}

void fuzz_no_proxy(Input& input) try {
  const network::NoProxyList list({input.damage("localhost, .a.test *.b.test:80,10.0.0.0/8,::1")});
  list.has(input.text(input.below(12)), input.any<uint16_t>());
} catch (const Error& error) {
  require(error.code() == ErrorCode::kInvalidArgument);
}

void fuzz_proxy_answer(Input& input) try {
  const std::string bytes = input.damage("HTTP/1.1 200 OK\r\nVia: 1.1 proxy\r\n\r\nSSH-2.0-\r\n");
  if (const std::optional<http::ResponseStart> start = http::parse_response_start(bytes)) {
    require(start->head_size <= bytes.size() &&
            bytes.substr(0, start->head_size).ends_with("\r\n\r\n"));
  }
} catch (const Error& error) {
  require(error.code() == ErrorCode::kInvalidArgument);
}

}  // namespace

void run(Input& input) {
  constexpr std::array kTargets{fuzz_flag_file, fuzz_proxy_url, fuzz_login_file, fuzz_no_proxy,
                                fuzz_proxy_answer};
  kTargets.at(input.below(kTargets.size()))(input);
}

}  // namespace hutch::fuzz
