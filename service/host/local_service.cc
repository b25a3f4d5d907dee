#include "service/host/local_service.h"

#include <poll.h>

#include <csignal>
#include <variant>

#include "base/child.h"
#include "base/fail.h"
#include "base/file_lock.h"
#include "bundle/reader.h"
#include "http/socket.h"
#include "sandbox/prerequisites.h"

namespace hutch::host {
namespace {

using namespace std::chrono_literals;

constexpr auto kStartTimeout = 10min;

Fd open_lock(const Path& home, std::string_view name) {
  return open_file(home / name, O_RDWR | O_CREAT);
}

// A service that holds the home and does not answer is either starting or ending. Returns nothing
// once the home is vacant.
std::optional<Path> wait_for_answer(const Path& home) {
  const Deadline deadline = Clock::now() + kStartTimeout;
  while (!wait_for_service_end(home, Clock::now() + 100ms)) {
    if (std::optional<Path> socket = find_local_service(home)) {
      return socket;
    }
    if (Clock::now() > deadline) {
      fail(ErrorCode::kUnavailable, "a service is using {} but does not answer", home.native());
    }
  }
  return std::nullopt;
}

// Keeps the last service's log, in case that is what the user came for.
Fd open_log(const Path& path) {
  ::rename(path.c_str(), (path.native() + ".old").c_str());
  return open_file(path, O_RDWR | O_CREAT | O_APPEND);
}

// Returns once the service accepts requests.
std::unique_ptr<Child> start_service(const Path& home, const Notify& notify,
                                     const std::vector<std::string>& flags) {
  // A bundle has no emulated host.
  const bool emulated = !has_hardware_virtualization() && bundle::Reader::own() == nullptr;
  if (emulated) {
    notify(
        "no hardware virtualization here, so the service is starting on an emulated host "
        "(slow; `hutch shutdown` ends it)");
  } else {
    require_prerequisites({.path = home});
  }
  const Path log_path = home / "service.log";
  const Fd log = open_log(log_path);
  const Fd nothing = open_file("/dev/null", O_RDONLY);
  Pipe ready = make_pipe();
  Launch launch{.arguments = {executable_path(), "serve", "--ready-fd", "3"},
                .fds = {nothing.get(), log.get(), log.get(), ready.writer.get()},
                .directory = "/",
                .environment = {"HUTCH_HOME=" + home.native()}};
  launch.arguments.insert(launch.arguments.end(), flags.begin(), flags.end());
  if (emulated) {
    launch.arguments.emplace_back("--emulated");
  }
  auto service = std::make_unique<Child>(launch);
  ready.writer.reset();

  char byte = 0;
  if (!wait_ready(ready.reader.get(), POLLIN, Clock::now() + kStartTimeout) ||
      read_some(ready.reader.get(), mutable_bytes_of(byte)) == 0) {
    // A service that fails may close the pipe before it has logged the reason.
    wait_ready(service->pidfd(), POLLIN, Clock::now() + 5s);
    fail(ErrorCode::kUnavailable, "the local service did not start. {} says:\n{}",
         log_path.native(), last_lines(log.get()));
  }
  return service;
}

// The socket of the home's service, or else the start lock, which gives the right to start one.
std::variant<Path, Fd> find_or_claim(const Path& home) {
  if (http::is_listening(service_socket(home))) {
    return service_socket(home);
  }
  make_home_folder(home);
  Fd start_lock = open_lock(home, "start.lock");
  lock_file(start_lock.get(), LOCK_EX);
  if (const std::optional<Path> socket = wait_for_answer(home)) {
    return *socket;
  }
  return start_lock;
}

}  // namespace

Path service_socket(const Path& home) {
  return home / "hutch.sock";
}

std::optional<Path> find_local_service(const Path& home) {
  if (http::is_listening(service_socket(home))) {
    return service_socket(home);
  }
  if (wait_for_service_end(home, Clock::now())) {
    return std::nullopt;
  }
  const Path socket = read_file(home / "service.lock");
  return !socket.empty() && http::is_listening(socket) ? std::optional(socket) : std::nullopt;
}

Path ensure_local_service(const Path& home, const Notify& notify) {
  const Path absolute_home = std::filesystem::absolute(home);
  const std::variant<Path, Fd> found = find_or_claim(absolute_home);
  if (const Path* socket = std::get_if<Path>(&found)) {
    return *socket;
  }
  start_service(absolute_home, notify, {})->detach();
  return service_socket(absolute_home);
}

BorrowedService::BorrowedService(const Path& home, const Notify& notify) {
  const Path absolute_home = std::filesystem::absolute(home);
  std::variant<Path, Fd> found = find_or_claim(absolute_home);
  if (const Path* socket = std::get_if<Path>(&found)) {
    socket_ = *socket;
    return;
  }
  start_lock_ = std::get<Fd>(std::move(found));
  socket_ = absolute_home / "borrowed.sock";
  own_service_ = start_service(absolute_home, notify, {"--socket", socket_, "--end-with-parent"});
}

BorrowedService::~BorrowedService() {
  if (own_service_) {
    // SIGUSR2 leaves adopted sandboxes running. An emulated host ends with its service, so there
    // SIGTERM pauses them first.
    own_service_->signal_group(has_hardware_virtualization() ? SIGUSR2 : SIGTERM);
    wait_ready(own_service_->pidfd(), POLLIN, kNoDeadline);
  }
}

ServiceLock::ServiceLock(const Path& home, const Path& socket) {
  make_home_folder(home);
  file_ = open_lock(home, "service.lock");
  // wait_for_service_end() holds the lock for a moment.
  if (!lock_file_by(file_.get(), Clock::now() + 1s)) {
    fail(ErrorCode::kConflict,
         "another service is using {}. End it with `hutch shutdown`, or set HUTCH_HOME",
         home.native());
  }
  // On a full disk the service must still start, and clients then need HUTCH_URL.
  if (::ftruncate(file_.get(), 0) == 0 && socket != service_socket(home)) {
    std::ignore = ::write(file_.get(), socket.c_str(), socket.native().size());
  }
}

bool wait_for_service_end(const Path& home, Deadline deadline) {
  // No O_CREAT: if root made the file, the home's own user could not open it later.
  const Fd lock(::open((home / "service.lock").c_str(), O_RDONLY | O_CLOEXEC));
  return !lock || lock_file_by(lock.get(), deadline);
}

}  // namespace hutch::host
