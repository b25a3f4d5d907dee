#include "guest-agent/processes/job_log.h"

#include <cstdio>

#include "base/format.h"
#include "base/size.h"

namespace hutch::agent {
namespace {

constexpr uint64_t kMaxLogSize = 64 * kMiB;

}  // namespace

JobLog::JobLog(Path path, uid_t owner) : path_(std::move(path)), owner_(owner) {
  std::error_code full;
  std::filesystem::create_directories(path_.parent_path(), full);
  ::unlink(path_.c_str());
  begin();
}

void JobLog::begin() {
  size_ = 0;
  file_ = Fd(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file_ && ::fchown(file_.get(), owner_, static_cast<gid_t>(-1)) < 0) {
    file_.reset();
  }
}

void JobLog::append(std::string_view bytes) {
  if (size_ >= kMaxLogSize) {
    ::rename(path_.c_str(), (path_.native() + ".1").c_str());
    begin();
  }
  if (!bytes.empty() && ::write(file_.get(), bytes.data(), bytes.size()) > 0) {
    size_ += bytes.size();
    is_mid_line_ = bytes.back() != '\n';
  }
}

void JobLog::add_note(std::string_view text) {
  append(fmt::format("{}[{}]\n", is_mid_line_ ? "\n" : "", text));
}

}  // namespace hutch::agent
