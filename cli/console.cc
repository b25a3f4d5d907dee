#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/fail.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "hutch/home.h"

namespace hutch::cli {

namespace {

// A command line is no secret to this machine's other users, who could use the ticket first. So the
// browser gets a private file that leads to the link.
Path write_redirect(const std::string& link) {
  const Path file = default_home_path() / "console.html";
  make_private_directories(file.parent_path());
  std::string escaped;
  for (const char letter : link) {
    escaped += fmt::format("&#{};", static_cast<unsigned char>(letter));
  }
  replace_file(
      file,
      fmt::format(R"(<!doctype html><meta http-equiv="refresh" content="0;url={}">)", escaped),
      Durability::kCached);
  return std::filesystem::absolute(file);
}

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// It is not waited for, since it may last as long as the browser does.
bool open_in_browser(const std::string& link) {
  std::string program = variable("BROWSER");
  if (program.empty()) {
    // With no desktop, xdg-open would start a text browser on this terminal.
    if (variable("DISPLAY").empty() && variable("WAYLAND_DISPLAY").empty()) {
      return false;
    }
    program = "xdg-open";
  }
  std::string argument = write_redirect(link);
  const std::array<char*, 3> argv{program.data(), argument.data(), nullptr};
  pid_t pid = 0;
  return ::posix_spawnp(&pid, argv[0], nullptr, nullptr, argv.data(), environ) == 0;
}

}  // namespace

int console(CommandLine& line) {
  bool only_prints = false;
  line.flag("--print", only_prints, "Only print the link, and open no browser");
  line.parse();

  const client::ServiceAddress address = find_service();
  const Json ticket = client::Client(address).request("POST", {{"v1", "console", "tickets"}});
  const bool is_remote = to_lower(address.url).starts_with("http");
  if (!is_remote && ticket["url"].is_null()) {
    fail(ErrorCode::kUnsupported, "`hutch vm` has no console; use `hutch serve`");
  }
  std::string url = is_remote ? address.url : ticket["url"].text();
  url.erase(url.find_last_not_of('/') + 1);
  const std::string link = fmt::format("{}/console/#ticket={}", url, ticket["ticket"].text());
  print(printable(link) + "\n");
  if (!only_prints) {
    warn(open_in_browser(link)
             ? "if no browser opens, open that link. It works once, within ten minutes"
             : "open that link in a browser. It works once, within ten minutes");
  }
  return 0;
}

}  // namespace hutch::cli
