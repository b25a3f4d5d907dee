#include <cstdio>

#include "base/format.h"
#include "base/io.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "client/copy.h"
#include "client/remote_files.h"

namespace hutch::cli {

namespace {

struct GuestPath {
  std::string sandbox;
  std::string path;
};

// As for scp, a slash before the first colon marks a local path.
std::optional<GuestPath> parse_guest_path(const std::string& text) {
  const size_t colon = text.find(':');
  if (colon == std::string::npos || colon == 0 || text.find('/') < colon) {
    return std::nullopt;
  }
  return GuestPath{text.substr(0, colon), text.substr(colon + 1)};
}

// On a terminal, one line that is rewritten. Elsewhere a line now and then, for a long copy.
class CopyProgress {
 public:
  CopyProgress() = default;
  CopyProgress(const CopyProgress&) = delete;
  CopyProgress& operator=(const CopyProgress&) = delete;
  ~CopyProgress() { clear(); }

  void show(const folders::Report& so_far) {
    if (Clock::now() < due_) {
      return;
    }
    due_ = Clock::now() + interval_;
    const std::string text =
        fmt::format("copying: {} files, {}", so_far.files, format_size(so_far.bytes));
    is_shown_ = is_terminal_;
    if (is_terminal_) {
      std::fputs(("\r\033[K" + text).c_str(), stderr);
    } else {
      warn(text);
    }
  }

  void clear() {
    if (std::exchange(is_shown_, false)) {
      std::fputs("\r\033[K", stderr);
    }
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) == 1;
  std::chrono::milliseconds interval_{is_terminal_ ? 200 : 5000};
  Deadline due_ = Clock::now() + interval_;
  bool is_shown_ = false;
};

}  // namespace

int cp(CommandLine& line) {
  std::string source;
  std::string destination;
  std::optional<std::string> user;
  client::CopyOptions options;
  line.argument("SOURCE", source, "A local path, or NAME:PATH in a sandbox");
  line.argument("DESTINATION", destination, "The other of the two");
  line.option("-u,--user", "USER", user, "Whom to act as in the sandbox (user)");
  line.option("--exclude", "PATTERN", options.selection.exclude,
              "Leave out what this line of a .gitignore would; may be repeated");
  line.flag("--gitignore", options.selection.gitignore, "Leave out what .gitignore files name");
  line.flag("--update", options.updates, "Copy only files that are missing or older there");
  line.flag("-r,-R,-a,--recursive,--archive", [] {}, "Not needed: folders are always copied whole");
  line.parse();
  const std::optional<GuestPath> from = parse_guest_path(source);
  const std::optional<GuestPath> to = parse_guest_path(destination);
  if (from.has_value() == to.has_value()) {
    line.refuse(
        "exactly one of the two paths must be NAME:PATH (write a local one with a colon as ./a:b)");
  }

  client::Client service = connect();
  const client::RemoteFiles guest({service, from ? from->sandbox : to.value().sandbox},
                                  user.value_or(""));
  CopyProgress progress;
  options.on_progress = std::bind_front(&CopyProgress::show, &progress);
  options.on_skipped = [&](std::string_view path) {
    progress.clear();
    warn_of_skipped(path);
  };
  const folders::Report report = from ? client::copy_out(guest, from->path, destination, options)
                                      : client::copy_in(guest, source, to.value().path, options);
  progress.clear();
  if (report.replaced_newer > 0) {
    warn(fmt::format("replaced {} newer {} with older; --update keeps those", report.replaced_newer,
                     report.replaced_newer == 1 ? "file" : "files"));
  }
  return 0;
}

}  // namespace hutch::cli
