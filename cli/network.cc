#include "base/format.h"
#include "base/size.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/network_options.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

namespace {

void print_network(const Json& network) {
  const auto size = [&](std::string_view field) { return format_size(network[field].integer()); };
  const bool is_limited = network["bytesPerSecond"].integer() > 0;
  print_table({
      {"mode", network["mode"].text()},
      {"allow", list_or_dash(network["allow"])},
      {"deny", list_or_dash(network["deny"])},
      {"secrets", list_or_dash(network["secrets"])},
      {"connections", "at most " + network["maxConnections"].dump()},
      {"bandwidth", is_limited ? size("bytesPerSecond") + " a second" : "no limit"},
      {"CA roots", network["caRoots"].text().empty() ? "no" : "yes"},
      {"WireGuard", network["hasWireguard"].flag() ? "yes" : "no"},
      {"traffic", fmt::format("{} sent, {} received", size("bytesSent"), size("bytesReceived"))},
  });
}

}  // namespace

int network(CommandLine& line) {
  Json body = Json::Object();
  std::string name;
  bool as_json = false;
  line.argument("NAME", name, kSandboxHelp);
  add_network_options(line, body);
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  client::Client service = connect();
  const Json& changes = body["network"];
  const Json network = client::RemoteSandbox(service, name)
                           .request(changes.is_null() ? "GET" : "PATCH", {{"network"}}, changes);
  if (as_json) {
    print_json(network);
  } else {
    print_network(network);
  }
  return 0;
}

}  // namespace hutch::cli
