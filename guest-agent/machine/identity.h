#pragma once

#include <string>
#include <string_view>

#include "hutch/fd.h"

namespace hutch::agent {

// What makes one copy of a snapshot differ from the next. Setting it is on the path of every
// create, so it opens nothing and writes to no disk.
class Identity {
 public:
  // Covers /etc/hosts, /etc/hostname and the kernel's boot id with files in memory, as container
  // runtimes do.
  Identity();

  void reseed(std::string_view seed) const;

  // The host name is the sandbox's id, so a new one means a new sandbox. Then this also makes a new
  // boot id, and returns true.
  bool become(const std::string& host_name);

 private:
  void set_host_name(const std::string& name);

  Fd random_;
  Fd hosts_;
  Fd host_name_file_;
  Fd boot_id_;
  std::string host_name_;
};

}  // namespace hutch::agent
