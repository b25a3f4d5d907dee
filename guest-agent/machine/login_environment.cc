#include "guest-agent/machine/login_environment.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "guest-agent/machine/console.h"

namespace hutch::agent {
namespace {

// In memory, so that no value is left on a disk that a snapshot passes on.
constexpr const char* kLoginScript = "/run/hutch/environment.sh";

bool is_shell_name(std::string_view name) {
  const auto is_allowed = [](unsigned char each) { return std::isalnum(each) != 0 || each == '_'; };
  return std::ranges::all_of(name, is_allowed) && (name.front() < '0' || name.front() > '9');
}

// A variable that is set already may be a command's own.
std::string script_of(const std::vector<std::string>& entries) {
  std::string script;
  for (const std::string_view entry : entries) {
    const std::string_view name = entry.substr(0, entry.find('='));
    if (is_shell_name(name)) {
      script += name == "PATH" ? "" : fmt::format(R"([ -n "${{{}+set}}" ] || )", name);
      script += fmt::format("export {}={}\n", name, shell_quoted(entry.substr(name.size() + 1)));
    }
  }
  return script;
}

}  // namespace

// The name sorts first, so that the image's own scripts can add to the PATH. An image without the
// folder does not get it.
LoginEnvironment::LoginEnvironment() {
  std::ignore = ::symlink(kLoginScript, "/etc/profile.d/00-hutch.sh");
}

void LoginEnvironment::set(std::vector<std::string> entries) {
  if (entries == entries_) {
    return;
  }
  attempt("write the login shells' variables", [&] {
    write_file(kLoginScript, script_of(entries));
    ::chmod(kLoginScript, 0644);
    entries_ = std::move(entries);
  });
}

}  // namespace hutch::agent
