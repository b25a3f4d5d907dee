#pragma once

#include <string>
#include <string_view>

#include "hutch/fd.h"

namespace hutch::agent {

// What makes one copy of a snapshot differ from the next: its random seed, host name and boot id.
class Identity {
 public:
  Identity();

  void reseed(std::string_view seed) const;

  // The host name is the sandbox's id, so a new name means a new sandbox. In that case this also
  // makes a new boot id, and returns true.
  bool set_sandbox_id(const std::string& host_name);

  // Puts a new name in /etc/hosts and /etc/hostname. That writes to the disk, so it is left until
  // the create has its answer, and must come before any command.
  void publish_host_name();

 private:
  void set_host_name(const std::string& name);

  Fd random_;
  Fd boot_id_;
  std::string host_name_;
  bool is_published_ = true;
};

}  // namespace hutch::agent
