#include "guest-agent/processes/launch.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/text.h"
#include "guest-agent/files/paths.h"

namespace hutch::agent {
namespace {

constexpr const char* kImageEnvironment = "/etc/hutch/environment";
constexpr std::string_view kDefaultPath =
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

bool has_nul(std::string_view text) {
  return text.find('\0') != std::string_view::npos;
}

bool is_entry(std::string_view text) {
  return !text.starts_with('=') && text.find('=') != std::string_view::npos && !has_nul(text);
}

void check_entries(const std::vector<std::string>& entries) {
  for (const std::string& entry : entries) {
    if (!is_entry(entry)) {
      // The value may be a secret.
      fail(ErrorCode::kInvalidArgument,
           "the environment variable {} is not given as KEY=VALUE without NUL bytes",
           quote(entry.substr(0, entry.find('='))));
    }
  }
}

std::vector<std::string> arguments_of(const Command& command) {
  if (!command.argv.empty() && !command.shell.empty()) {
    fail(ErrorCode::kInvalidArgument, "a command has arguments or a shell line, not both");
  }
  if (command.argv.empty() && command.shell.empty()) {
    fail(ErrorCode::kInvalidArgument, "the command is empty");
  }
  if (has_nul(command.shell) || std::ranges::any_of(command.argv, has_nul)) {
    fail(ErrorCode::kInvalidArgument, "a command cannot hold a NUL byte; use standard input");
  }
  if (command.shell.empty()) {
    return command.argv;
  }
  return {::access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh", "-c", command.shell};
}

// For a variable that every command has.
std::string_view value_of(const std::vector<std::string>& environment, std::string_view start) {
  const auto is_wanted = [&](const std::string& entry) { return entry.starts_with(start); };
  return std::string_view(*std::ranges::find_if(environment, is_wanted)).substr(start.size());
}

std::vector<std::string> candidates_of(const Launch& launch) {
  const std::string& program = launch.argv.front();
  if (program.empty() || program.find('/') != std::string::npos) {
    return {program};
  }
  std::vector<std::string> candidates;
  for (const std::string_view folder : split(value_of(launch.environment, "PATH="), ':')) {
    candidates.push_back(fmt::format("{}/{}", folder, program));
  }
  return candidates;
}

// A later entry replaces an earlier one with the same key.
std::vector<std::string> overlaid(std::initializer_list<const std::vector<std::string>*> lists) {
  std::map<std::string_view, std::string_view> by_key;
  for (const std::vector<std::string>* entries : lists) {
    for (const std::string_view entry : *entries) {
      by_key[entry.substr(0, entry.find('='))] = entry;
    }
  }
  std::vector<std::string> environment;
  environment.reserve(by_key.size());
  for (const auto& [key, entry] : by_key) {
    environment.emplace_back(entry);
  }
  return environment;
}

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

}  // namespace

LaunchPlanner::LaunchPlanner(Users& users, const std::optional<ImageConfig>& image)
    : users_(users),
      is_oci_image_(image.has_value()),
      working_folder_(image ? image->working_folder : kWorkspace),
      image_environment_{std::string(kDefaultPath)} {
  if (image) {
    std::ranges::copy_if(image->environment, std::back_inserter(image_environment_), is_entry);
  } else if (::access(kImageEnvironment, R_OK) == 0) {
    const std::string text = read_file(kImageEnvironment);
    for (const std::string_view line : split(text, '\n')) {
      if (!line.starts_with('#') && is_entry(line)) {
        image_environment_.emplace_back(line);
      }
    }
  }
}

void LaunchPlanner::set_environment(std::vector<std::string> entries) {
  check_entries(entries);
  sandbox_environment_ = std::move(entries);
}

std::vector<std::string> LaunchPlanner::shared_environment() const {
  return overlaid({&image_environment_, &sandbox_environment_});
}

void LaunchPlanner::restore_working_folder() const {
  struct stat status{};
  if (::lstat(working_folder_.c_str(), &status) < 0 && errno == ENOENT) {
    const User user = users_.find("");
    make_directories(working_folder_);
    check_on(::lchown(working_folder_.c_str(), user.uid, user.gid), "give away", working_folder_);
  }
}

Path LaunchPlanner::path_of(std::string_view path, const User& user) const {
  const std::string_view first = path.substr(0, path.find('/'));
  std::string home;
  if (first == "~") {
    home = value_of(environment_of({}, user), "HOME=");
  } else if (first.starts_with('~') && users_.has_user(first.substr(1)) &&
             !parse_integer<uid_t>(first.substr(1))) {
    home = users_.find(first.substr(1)).home;
  } else {
    return resolve(working_folder_, path);
  }
  return resolve(working_folder_, home.append(path.substr(first.size())));
}

Path LaunchPlanner::folder_of(const Command& command, const User& user) const {
  if (command.cwd.empty()) {
    return working_folder_;
  }
  Path folder = path_of(command.cwd, user);
  struct stat status{};
  check_on(::stat(folder.c_str(), &status), "start in the folder", folder);
  if (!S_ISDIR(status.st_mode)) {
    fail_on(ENOTDIR, "start in the folder", folder);
  }
  return folder;
}

Launch LaunchPlanner::plan(const Command& command) const {
  Launch launch{.argv = arguments_of(command), .user = users_.find(command.user)};
  launch.cwd = folder_of(command, launch.user);
  launch.environment = environment_of(command, launch.user);
  launch.candidates = candidates_of(launch);
  return launch;
}

std::vector<std::string> LaunchPlanner::environment_of(const Command& command,
                                                       const User& user) const {
  check_entries(command.environment);
  std::vector<std::string> defaults{"HOME=" + user.home};
  if (is_oci_image_) {
    defaults.push_back("HOSTNAME=" + host_name());
  } else {
    defaults.insert(defaults.end(),
                    {"USER=" + user.name, "LOGNAME=" + user.name, "SHELL=" + user.shell});
  }
  if (command.terminal) {
    defaults.emplace_back("TERM=xterm-256color");
  }
  return overlaid({&defaults, &image_environment_, &sandbox_environment_, &command.environment});
}

}  // namespace hutch::agent
