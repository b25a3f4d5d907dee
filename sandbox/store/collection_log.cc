#include "sandbox/store/collection_log.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/file_lock.h"
#include "base/io.h"
#include "base/text.h"

// The collector has a record lock on the log for as long as it runs. A flock guards the contents.
namespace hutch {

// Every string is taken for a file's name, so that a manifest of a later format keeps its files
// too.
void NamedFiles::add(std::string_view text) {
  for (const std::string_view part : split(text, '"')) {
    if (!names_.contains(part)) {
      names_.emplace(part);
    }
  }
}

void CollectionLog::write(const Path& log, std::string_view text) {
  const Fd file(::open(log.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!file && errno == ENOENT) {
    return;
  }
  struct flock collector{.l_type = F_RDLCK};
  check(file ? ::fcntl(file.get(), F_OFD_GETLK, &collector) : -1, "use {}", log.native());
  if (collector.l_type != F_UNLCK) {
    const FileLock alone(log, LOCK_EX);
    write_all(file.get(), to_bytes(fmt::format("\"{}\"", text)));
  }
}

CollectionLog::CollectionLog(Path log) : path_(std::move(log)) {
  CloseOnFork file([this] { return open_file(path_, O_RDWR | O_CREAT); });
  struct flock collector{.l_type = F_WRLCK};
  const int result = ::fcntl(file.get(), F_OFD_SETLK, &collector);
  if (result == 0 || errno != EAGAIN) {
    check(result, "lock {}", path_.native());
    resize_file(file.get(), 0);
    file_ = std::move(file);
  }
}

CollectionLog::~CollectionLog() {
  if (file_) {
    std::ignore = ::ftruncate(file_.get(), 0);
    // Closing is not enough while a child that is being started has a copy of the descriptor.
    struct flock collector{.l_type = F_UNLCK};
    ::fcntl(file_.get(), F_OFD_SETLK, &collector);
  }
}

void CollectionLog::unless_logged(const Path& file, const std::function<void()>& discard) {
  const FileLock alone(path_, LOCK_EX);
  std::string news(file_size(file_.get()) - read_, '\0');
  read_at(file_.get(), read_, to_mutable_bytes(news));
  read_ += news.size();
  logged_.add(news);
  if (!logged_.contains(file)) {
    discard();
  }
}

}  // namespace hutch
