#include <sys/wait.h>

#include <future>

#include "base/fifo_mutex.h"
#include "base/file_lock.h"
#include "base/temporary_folder.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

ErrorCode code_when_cancelled(const std::function<void(const std::stop_token&)>& wait) {
  std::stop_source source;
  std::future<void> waiting = std::async(std::launch::async, wait, source.get_token());
  CHECK(waiting.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout);
  source.request_stop();
  return error_of([&] { waiting.get(); }).code();
}

TEST_CASE("a thread that gives up its wait for a FifoMutex leaves the queue") {
  FifoMutex mutex;
  mutex.lock();
  CHECK(code_when_cancelled([&](const std::stop_token& stop) { mutex.lock(stop); }) ==
        ErrorCode::kCancelled);
  CHECK_FALSE(mutex.try_lock());
  mutex.unlock();
  CHECK(mutex.try_lock());
}

TEST_CASE("a wait for a file's lock can be cancelled") {
  const TemporaryFolder folder;
  const FileLock held(folder.path(), LOCK_EX);
  const auto wait = [&](const std::stop_token& stop) {
    const FileLock lock(folder.path(), LOCK_SH, stop);
  };
  CHECK(code_when_cancelled(wait) == ErrorCode::kCancelled);
}

TEST_CASE("the child of a fork neither has its parent's lock nor can release it") {
  const TemporaryFolder folder;
  std::optional<FileLock> held(std::in_place, folder.path(), LOCK_EX);
  const pid_t child = ::fork();
  if (child == 0) {
    const bool has_lock = static_cast<bool>(*held);
    held.reset();
    ::_exit(has_lock ? 1 : 0);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK_FALSE(FileLock(folder.path(), LOCK_EX | LOCK_NB));
}

}  // namespace
}  // namespace hutch
