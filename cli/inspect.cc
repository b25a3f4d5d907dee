#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/each.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

namespace {

// Null if the sandbox has no such thing, or the key may not see it.
Json ask_if_possible(const std::function<Json()>& ask) try {
  return ask();
} catch (const Error& error) {
  if (error.code() != ErrorCode::kConflict && error.code() != ErrorCode::kPermissionDenied) {
    throw;
  }
  return {};
}

}  // namespace

int inspect(CommandLine& line) {
  std::vector<std::string> names;
  line.arguments("NAME", names, kSandboxHelp);
  line.parse();

  client::Client service = connect();
  return for_each_name(names, [&](const std::string& name) {
    Json all = client::RemoteSandbox(service, name).request("GET", {});
    const std::string id = all["id"].text();
    client::RemoteSandbox sandbox(service, id);
    all.set("network", ask_if_possible([&] { return sandbox.request("GET", {{"network"}}); }));
    all.set("previews",
            ask_if_possible([&] { return sandbox.request("GET", {{"previews"}})["previews"]; }));
    all.set("usage", ask_if_possible([&] {
              return service.request("GET", {{"v1", "usage"}, {{"sandbox", id}}})["total"];
            }));
    print_json(all);
  });
}

}  // namespace hutch::cli
