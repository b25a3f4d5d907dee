#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/image_config.h"
#include "guest-agent/users.h"
#include "hutch/process_types.h"

namespace hutch::agent {

// A command with all its defaults filled in.
struct Launch {
  // Where the program may be, in order.
  std::vector<std::string> candidates;
  std::vector<std::string> argv;
  std::vector<std::string> environment;
  std::string cwd;
  User user;
};

// Turns a Command into a Launch, by filling in its user, folder and environment.
class LaunchPlanner {
 public:
  explicit LaunchPlanner(Users& users, const std::optional<ImageConfig>& image = {});

  // If the folder where commands and relative paths start has been removed, makes it again for the
  // default user.
  void restore_working_folder() const;

  // The absolute path that the user means. As in a shell, it may start with "~" or "~NAME".
  Path path_of(std::string_view path, const User& user) const;

  // Sets the sandbox's variables, which override the image's. They replace those of the last call.
  void set_environment(std::vector<std::string> entries);

  // What every user's commands have: the PATH, the image's variables and the sandbox's.
  std::vector<std::string> shared_environment() const;

  // Throws for a command that makes no sense, or whose user or folder is missing.
  Launch plan(const Command& command) const;

 private:
  Path folder_of(const Command& command, const User& user) const;
  std::vector<std::string> environment_of(const Command& command, const User& user) const;

  Users& users_;
  bool is_oci_image_;
  Path working_folder_;
  std::vector<std::string> image_environment_;
  std::vector<std::string> sandbox_environment_;
};

}  // namespace hutch::agent
