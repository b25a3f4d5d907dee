#include "host/local_service.h"

#include <poll.h>

#include "base/child.h"
#include "base/fail.h"
#include "host/file_lock.h"
#include "host/virtualization.h"
#include "http/socket.h"

namespace hutch::host {
namespace {

using namespace std::chrono_literals;

constexpr auto kStartTimeout = 10min;

Fd open_lock(const Path& home, std::string_view name) {
  make_private_directories(home);
  return open_file(home / name, O_RDWR | O_CREAT);
}

// A service that holds the home and does not answer is either starting or ending.
bool wait_for_answer_or_vacancy(const Path& home) {
  const Deadline deadline = Clock::now() + kStartTimeout;
  while (!http::is_listening(service_socket(home))) {
    if (wait_for_service_end(home, Clock::now() + 100ms)) {
      return false;
    }
    if (Clock::now() > deadline) {
      fail(ErrorCode::kUnavailable,
           "a service is using {} but does not answer on {}. If it has another socket, set "
           "HUTCH_URL",
           home.native(), service_socket(home).native());
    }
  }
  return true;
}

// Keeps the last service's log, in case that is what the user came for.
Fd open_log(const Path& path) {
  ::rename(path.c_str(), (path.native() + ".old").c_str());
  return open_file(path, O_RDWR | O_CREAT | O_APPEND);
}

void start_service(const Path& home, bool emulated) {
  const Path log_path = home / "service.log";
  const Fd log = open_log(log_path);
  const Fd nothing = open_file("/dev/null", O_RDONLY);
  Pipe ready = make_pipe();
  Launch launch{.arguments = {"env", "HUTCH_HOME=" + home.native(),
                              executable_directory() / "hutch", "serve", "--ready-fd", "3"},
                .fds = {nothing.get(), log.get(), log.get(), ready.writer.get()},
                .directory = "/"};
  if (emulated) {
    launch.arguments.emplace_back("--emulated");
  }
  Child service(launch);
  ready.writer.reset();

  char byte = 0;
  if (!wait_ready(ready.reader.get(), POLLIN, Clock::now() + kStartTimeout) ||
      read_some(ready.reader.get(), mutable_bytes_of(byte)) == 0) {
    // It closes the pipe on its way out, perhaps before it has said why.
    wait_ready(service.pidfd(), POLLIN, Clock::now() + 5s);
    fail(ErrorCode::kUnavailable, "the local service did not start. {} says:\n{}",
         log_path.native(), last_lines(log.get()));
  }
  service.detach();
}

}  // namespace

Path service_socket(const Path& home) {
  return home / "hutch.sock";
}

Path ensure_local_service(const Path& home, const std::function<void(std::string_view)>& notify) {
  const Path absolute_home = std::filesystem::absolute(home);
  Path socket = service_socket(absolute_home);
  if (http::is_listening(socket)) {
    return socket;
  }
  const Fd turn = open_lock(absolute_home, "start.lock");
  lock_file(turn.get(), kNoDeadline);
  if (wait_for_answer_or_vacancy(absolute_home)) {
    return socket;
  }
  const bool emulated = !has_hardware_virtualization();
  if (emulated) {
    notify(
        "no hardware virtualization here, so the service is starting on an emulated host "
        "(slow; `hutch shutdown` ends it)");
  } else {
    require_kvm();
  }
  start_service(absolute_home, emulated);
  return socket;
}

ServiceLock::ServiceLock(const Path& home) : file_(open_lock(home, "service.lock")) {
  // wait_for_service_end() holds the lock for a moment.
  if (!lock_file(file_.get(), Clock::now() + 1s)) {
    fail(ErrorCode::kConflict,
         "another service is using {}. End it with `hutch shutdown`, or set HUTCH_HOME",
         home.native());
  }
}

bool wait_for_service_end(const Path& home, Deadline deadline) {
  return !std::filesystem::exists(home) ||
         lock_file(open_lock(home, "service.lock").get(), deadline);
}

}  // namespace hutch::host
