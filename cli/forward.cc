#include <list>

#include "base/format.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"
#include "cli/signals.h"
#include "client/port_forward.h"
#include "http/socket.h"
#include "http/tcp_address.h"

namespace hutch::cli {

namespace {

struct PortPair {
  uint16_t local = 0;
  uint16_t guest = 0;
};

PortPair parse_pair(const CommandLine& line, std::string_view text) {
  const size_t colon = text.find(':');
  const auto local = parse_integer<uint16_t>(text.substr(0, colon));
  const auto guest = colon == text.npos ? local : parse_integer<uint16_t>(text.substr(colon + 1));
  if (!local || !guest || *guest == 0) {
    line.refuse(quote(text) + " is not PORT or LOCAL:PORT, such as 5432 or 8080:80");
  }
  return {*local, *guest};
}

}  // namespace

int forward(CommandLine& line) {
  std::string name;
  std::vector<std::string> words;
  std::optional<std::string> address;
  line.argument("NAME", name, kSandboxHelp);
  line.arguments("PORT", words, "A port in it, or LOCAL:PORT. A LOCAL of 0 takes a free one");
  line.option("--address", "HOST", address, "Where to listen on this machine (127.0.0.1)");
  line.parse();
  std::vector<PortPair> pairs;
  for (const std::string& word : words) {
    pairs.push_back(parse_pair(line, word));
  }

  client::Client service = connect();
  const std::string id = client::RemoteSandbox(service, name).request("GET")["id"].text();
  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  std::list<client::PortForward> forwards;
  for (const PortPair& pair : pairs) {
    http::TcpAddress here{address.value_or("127.0.0.1"), pair.local};
    Fd listener = http::listen_tcp(here.host, here.port);
    here.port = http::local_port(listener.get());
    forwards.emplace_back(service, id, pair.guest, std::move(listener),
                          [](const Error& error) { warn(error.what()); });
    print(fmt::format("{} -> {}\n", here.text(), pair.guest));
  }
  signals.next();
  return 0;
}

}  // namespace hutch::cli
