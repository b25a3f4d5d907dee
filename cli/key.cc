#include <array>

#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/each.h"

namespace hutch::cli {

namespace {

int create_key(CommandLine& line) {
  std::optional<std::string> tenant;
  bool administrator = false;
  bool as_json = false;
  line.optional_argument("OWNER", tenant,
                         "The tenant. All keys of one tenant see the same sandboxes");
  line.flag("--admin", administrator, "Instead, a key that can do all that the Unix socket can");
  line.flag("--json", as_json, "Print all about it, as JSON");
  line.parse();
  if (tenant.has_value() == administrator) {
    line.refuse("give either OWNER or --admin");
  }

  const Json key = connect().request(
      "POST", {{"v1", "keys"}},
      administrator ? Json::Object{{"administrator", true}} : Json::Object{{"owner", tenant}});
  if (as_json) {
    print_json(key);
  } else {
    print(key["token"].text() + "\n");
  }
  return 0;
}

int list_keys(CommandLine& line) {
  bool as_json = false;
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  const Json keys = connect().request("GET", {{"v1", "keys"}})["keys"];
  if (as_json) {
    print_json(keys);
    return 0;
  }
  std::vector<Row> rows{{"ID", "OWNER", "CREATED"}};
  for (const Json& key : keys.items()) {
    rows.push_back({key["id"].text(), key["owner"].text(), local_time(key["createdAt"])});
  }
  print_table(rows);
  return 0;
}

int revoke_keys(CommandLine& line) {
  std::vector<std::string> ids;
  line.arguments("ID", ids, "The key's id, as listed");
  line.parse();

  client::Client service = connect();
  return for_each_name(
      ids, [&](const std::string& id) { service.request("DELETE", {{"v1", "keys", id}}); });
}

constexpr auto kKeyCommands = std::to_array<Subcommand>({
    {"create", "Make an API key and print it, this once", create_key},
    {"list", "List API keys", list_keys},
    {"revoke", "Revoke API keys", revoke_keys},
});

}  // namespace

int key(CommandLine& line) {
  return dispatch(line, kKeyCommands);
}

}  // namespace hutch::cli
