#pragma once

#include <cstdint>
#include <string_view>

#include "base/file.h"
#include "hutch/fd.h"

namespace hutch::agent {

// The file that gets a job's output. Once it is large it is renamed to PATH.1, and begun again, so
// that a job cannot fill the disk. What cannot be written is dropped, and the job goes on.
class JobLog {
 public:
  JobLog(Path path, uid_t owner);

  void append(std::string_view bytes);
  // A message of Hutch's, on a line of its own.
  void add_note(std::string_view text);

 private:
  void begin();

  Path path_;
  uid_t owner_;
  Fd file_;
  uint64_t size_ = 0;
  bool is_mid_line_ = false;
};

}  // namespace hutch::agent
