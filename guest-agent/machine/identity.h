#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace hutch::agent {

void set_clock(int64_t time_ns);

// What makes one copy of a snapshot differ from the next. Setting it is on the path of every
// create, so it opens nothing and writes to no disk.
class Identity {
 public:
  // Covers /etc/hosts and /etc/hostname with files in memory, as container runtimes do.
  Identity();

  void reseed(std::string_view seed) const;
  void set_host_name(const std::string& name);

 private:
  Fd random_;
  Fd hosts_;
  Fd host_name_file_;
  std::string host_name_;
};

}  // namespace hutch::agent
