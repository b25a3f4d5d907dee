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

}  // namespace

int cp(CommandLine& line) {
  std::string source;
  std::string destination;
  std::optional<std::string> user;
  bool recursive = false;
  line.argument("SOURCE", source, "A local path, or NAME:PATH in a sandbox");
  line.argument("DESTINATION", destination, "The other of the two");
  line.option("-u,--user", "USER", user, "Whom to act as in the sandbox (user)");
  line.flag("-r,-R,--recursive", recursive, "Not needed: folders are always copied whole");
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
  if (from) {
    client::copy_out(guest, from->path, destination, warn_of_skipped);
  } else {
    client::copy_in(guest, source, to.value().path, warn_of_skipped);
  }
  return 0;
}

}  // namespace hutch::cli
