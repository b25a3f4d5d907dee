#include "cli/commands.h"
#include "client/client.h"
#include "hutch/home.h"
#include "service/host/local_service.h"

namespace hutch::cli {

namespace {

void ask_to_shut_down(const client::ServiceAddress& address) {
  client::Client(address).request("POST", {{"v1", "shutdown"}});
}

}  // namespace

int shutdown(CommandLine& line) {
  line.parse();
  if (const auto address = client::ServiceAddress::from_environment()) {
    ask_to_shut_down(*address);
    return 0;
  }
  const Path home = default_home_path();
  if (const std::optional<Path> socket = host::find_local_service(home)) {
    ask_to_shut_down(client::ServiceAddress::of_socket_with_key(*socket));
    host::wait_for_service_end(home);
  }
  return 0;
}

}  // namespace hutch::cli
