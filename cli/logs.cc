#include <thread>

#include "base/size.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

namespace {

// The service keeps only the end of the log, so the start of `before` may be gone from `after`.
std::string_view added_to_log(std::string_view before, std::string_view after) {
  if (after.starts_with(before)) {
    return after.substr(before.size());
  }
  const std::string_view end = before.substr(before.size() - std::min(before.size(), kKiB));
  const size_t found = after.rfind(end);
  return found == after.npos ? after : after.substr(found + end.size());
}

// A guest must not be able to drive the terminal.
void print_log_lines(std::string_view text) {
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    const std::string_view line = text.substr(0, end);
    print(printable(line.substr(0, line.find_last_not_of('\r') + 1)) + "\n");
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

}  // namespace

int logs(CommandLine& line) {
  std::string name;
  bool follows = false;
  line.argument("NAME", name, kSandboxHelp);
  line.flag("-f,--follow", follows, "Go on printing what it writes");
  line.parse();

  client::Client service = connect();
  client::RemoteSandbox sandbox(service, name);
  for (std::string before;; std::this_thread::sleep_for(std::chrono::seconds(1))) {
    std::string log = sandbox.open({{"logs"}})->response().body.read_all(kMiB);
    if (follows) {
      log.erase(log.rfind('\n') + 1);
    }
    print_log_lines(added_to_log(before, log));
    if (!follows) {
      return 0;
    }
    before = std::move(log);
  }
}

}  // namespace hutch::cli
