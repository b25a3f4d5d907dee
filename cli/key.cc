#include <array>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/duration.h"
#include "cli/each.h"

namespace hutch::cli {

namespace {

int create_key(CommandLine& line) {
  Json request = Json::Object();
  std::optional<std::string> tenant;
  bool as_json = false;
  const auto set_life = [&](const std::string& text) {
    const auto life = parse_duration(text);
    if (!life) {
      throw UsageError(quote(text) + " is not a time such as 90s, 15m, 12h or 30d");
    }
    request.set("expiresInSeconds", life->count());
  };
  line.optional_argument("OWNER", tenant,
                         "The tenant. All keys of one tenant see the same sandboxes");
  line.flag(
      "--admin", [&] { request.set("administrator", true); },
      "Instead, a key that can do all that the Unix socket can");
  line.option("--expires-in", "TIME", set_life, "Such as 12h or 30d (never)");
  line.flag(
      "--read-only", [&] { request.set("readOnly", true); },
      "It can look, and can neither change nor wake anything");
  line.option("--sandbox", "NAME", text_field(request, "sandbox"),
              "It reaches only this sandbox, and ends with it");
  line.flag("--json", as_json, "Print all about it, as JSON");
  line.parse();
  const bool is_narrow = !request["readOnly"].is_null() || !request["sandbox"].is_null();
  if (request["administrator"].is_null() ? !tenant && !is_narrow : tenant.has_value()) {
    line.refuse("give either OWNER or --admin");
  }
  request.set("owner", tenant);

  const Json key = connect().request("POST", {{"v1", "keys"}}, request);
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
  std::vector<Row> rows{{"ID", "OWNER", "CREATED", "EXPIRES", "ACCESS", "SANDBOX"}};
  for (const Json& key : keys.items()) {
    rows.push_back({key["id"].text(), key["owner"].text(), local_time(key["createdAt"]),
                    key["expiresAt"].is_null() ? "-" : local_time(key["expiresAt"]),
                    key["readOnly"].flag() ? "read-only" : "full", text_or_dash(key["sandbox"])});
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
