#pragma once

#include <string>
#include <vector>

namespace hutch::agent {

// Gives the sandbox's variables to login shells, through a script in /etc/profile.d. `su -` and
// `sudo -i` clear the environment, and most systems' /etc/profile replaces the PATH.
class LoginEnvironment {
 public:
  LoginEnvironment();

  // Takes KEY=VALUE entries. Does nothing if they are the same as before.
  void set(std::vector<std::string> entries);

 private:
  std::vector<std::string> entries_;
};

}  // namespace hutch::agent
