#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

namespace {

void print_previews(const Json& previews) {
  std::vector<Row> rows{{"PORT", "ACCESS", "URL"}};
  for (const Json& preview : previews.items()) {
    rows.push_back({preview["port"].dump(), preview["public"].flag() ? "public" : "private",
                    preview["url"].text()});
  }
  print_table(rows);
}

}  // namespace

int preview(CommandLine& line) {
  std::string name;
  std::optional<std::string> port;
  bool is_public = false;
  bool revoke = false;
  bool as_json = false;
  line.argument("NAME", name, kSandboxHelp);
  line.optional_argument("PORT", port, "The port in the sandbox. Without it, list the previews");
  line.flag("--public", is_public, "Open it to anyone, with no secret in its address");
  line.flag("--revoke", revoke, "End it instead");
  line.flag("--json", as_json, "Print JSON");
  line.parse();
  if (((is_public || revoke) && !port) || (is_public && revoke)) {
    line.refuse("give a PORT, and at most one of --public and --revoke");
  }

  client::Client service = connect();
  const client::RemoteSandbox sandbox(service, name);
  if (!port) {
    (as_json ? print_json : print_previews)(sandbox.request("GET", {{"previews"}})["previews"]);
  } else if (revoke) {
    sandbox.request("DELETE", {{"previews", *port}});
  } else {
    const Json preview = sandbox.request(
        "POST", {{"previews"}}, Json::Object{{"port", parse_number(*port)}, {"public", is_public}});
    if (as_json) {
      print_json(preview);
    } else {
      print(preview["url"].text() + "\n");
    }
  }
  return 0;
}

}  // namespace hutch::cli
