#include <poll.h>
#include <termios.h>

#include <array>
#include <iostream>

#include "base/fail.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/each.h"
#include "cli/signals.h"

namespace hutch::cli {

namespace {

std::string prompt_without_echo(termios settings) {
  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  const termios before = settings;
  settings.c_lflag = (settings.c_lflag & ~ECHO) | ECHONL;
  tcsetattr(STDIN_FILENO, TCSANOW, &settings);
  std::fputs("Value: ", stderr);
  std::array<pollfd, 2> events{{{STDIN_FILENO, POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
  retry_interrupted([&] { return poll(events.data(), events.size(), -1); });
  tcsetattr(STDIN_FILENO, TCSANOW, &before);
  if (events[1].revents != 0) {
    throw Interrupted{signals.next()};
  }
  std::string value;
  std::getline(std::cin, value);
  return value;
}

// The value is never an argument, because that would show in `ps` and in the shell's history.
std::string read_value() {
  termios settings{};
  const std::string value = tcgetattr(STDIN_FILENO, &settings) == 0
                                ? prompt_without_echo(settings)
                                : std::string(std::istreambuf_iterator<char>(std::cin), {});
  // Checked here, because Client's error message would quote the secret.
  if (!http::is_utf8(value)) {
    fail(ErrorCode::kInvalidArgument, "a secret's value must be text in UTF-8");
  }
  return std::string(trim(value));
}

int set_secret(CommandLine& line) {
  std::string key;
  std::vector<std::string> hosts;
  bool as_json = false;
  const auto add_hosts = [&](const std::string& list) {
    for (const std::string_view host : split(list, ',')) {
      hosts.emplace_back(host);
    }
  };
  line.argument("KEY", key, "The variable that will hold its placeholder in a sandbox");
  line.option("--host", "HOST", add_hosts, "Where it may be sent; may be repeated (as before)");
  line.flag("--json", as_json, "Print all about it but its value, as JSON");
  line.parse();
  if (key.find('=') != std::string::npos) {
    line.refuse("give the key alone, and the value on the standard input");
  }

  const Json body = Json::Object{{"value", read_value()}, {"hosts", hosts}};
  const Json secret = connect().request("PUT", {{"v1", "secrets", key}}, body);
  if (as_json) {
    print_json(secret);
  }
  return 0;
}

int list_secrets(CommandLine& line) {
  bool as_json = false;
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  const Json secrets = connect().request("GET", {{"v1", "secrets"}})["secrets"];
  if (as_json) {
    print_json(secrets);
    return 0;
  }
  std::vector<Row> rows{{"KEY", "HOSTS", "UPDATED"}};
  for (const Json& secret : secrets.items()) {
    rows.push_back(
        {secret["key"].text(), list_or_dash(secret["hosts"]), local_time(secret["updatedAt"])});
  }
  print_table(rows);
  return 0;
}

int delete_secrets(CommandLine& line) {
  std::vector<std::string> keys;
  line.arguments("KEY", keys, "The secret's key");
  line.parse();

  client::Client service = connect();
  return for_each_name(
      keys, [&](const std::string& key) { service.request("DELETE", {{"v1", "secrets", key}}); });
}

constexpr auto kSecretCommands = std::to_array<Subcommand>({
    {"set", "Store or rotate a secret, from the standard input", set_secret},
    {"list", "List secrets, without their values", list_secrets},
    {"delete", "Delete secrets", delete_secrets},
});

}  // namespace

int secret(CommandLine& line) {
  return dispatch(line, kSecretCommands);
}

}  // namespace hutch::cli
