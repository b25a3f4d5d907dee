#include <array>

#include "base/format.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "http/tcp_address.h"
#include "hutch/home.h"

namespace hutch::cli {

namespace {

bool is_valid_key(client::ServiceAddress address, const std::string& token) try {
  address.api_key = token;
  client::Client(address).request("GET", {{"v1", "info"}});
  return true;
} catch (const Error& error) {
  if (error.code() != ErrorCode::kUnauthorized) {
    throw;
  }
  return false;
}

// The service cannot show a key again, so the one that was made for this is kept.
std::string obtain_key(const client::ServiceAddress& address) {
  if (!address.api_key.empty()) {
    return address.api_key;
  }
  const Path file = default_home_path() / "e2b.key";
  std::string token(trim(read_file_if_present(file).value_or("")));
  if (token.empty() || !is_valid_key(address, token)) {
    token = client::Client(address)
                .request("POST", {{"v1", "keys"}}, Json::Object{{"administrator", true}})["token"]
                .text();
    make_private_directories(file.parent_path());
    replace_file(file, token, Durability::kSynced);
  }
  return token;
}

// A service that listens on every address does not know by which one it is reached.
std::string reachable_url(const std::string& url, const client::ServiceAddress& address) {
  const http::Url parts = http::parse_url(url);
  if (parts.host != "0.0.0.0" && parts.host != "::") {
    return url;
  }
  const bool is_remote = to_lower(address.url).starts_with("http");
  const std::string host = is_remote ? http::parse_url(address.url).host : "localhost";
  return "http://" + http::TcpAddress{host, parts.port.value_or(80)}.text();
}

int print_e2b_variables(CommandLine& line) {
  bool as_json = false;
  line.flag("--json", as_json, "Print them as JSON");
  line.parse();

  const client::ServiceAddress address = find_service();
  const Json front_end = client::Client(address).request("POST", {{"v1", "e2b"}});
  const std::string url = reachable_url(front_end["url"].text(), address);
  const std::string key = obtain_key(address);
  const std::map<std::string, std::string> variables{
      {"E2B_API_KEY", "e2b" + key.substr(std::min(key.find('_'), key.size()))},
      {"E2B_API_URL", url},
      {"E2B_DOMAIN", front_end["domain"].text()},
      {"E2B_SANDBOX_URL", url},
      {"E2B_VOLUME_API_URL", url}};
  if (as_json) {
    print_json(variables);
    return 0;
  }
  for (const auto& [name, value] : variables) {
    print(fmt::format("export {}={}\n", name, shell_quoted(value)));
  }
  return 0;
}

constexpr auto kE2bCommands = std::to_array<Subcommand>({
    {"env", "Turn the E2B front end on, and print the variables for E2B's SDKs",
     print_e2b_variables},
});

}  // namespace

int e2b(CommandLine& line) {
  return dispatch(line, kE2bCommands);
}

}  // namespace hutch::cli
