#include "cli/serving.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::cli {

namespace {

// Implements sd_notify(3) directly, because loading libsystemd would slow every start of hutch.
void notify_systemd(std::string_view message) {
  const char* const name = std::getenv("NOTIFY_SOCKET");
  if (name == nullptr) {
    return;
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size = std::string_view(name).copy(address.sun_path, sizeof address.sun_path);
  if (name[0] == '@') {
    address.sun_path[0] = '\0';
  }
  const Fd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ::sendto(socket.get(), message.data(), message.size(), MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + size);
}

}  // namespace

Readiness::Readiness(CommandLine& line) {
  const auto set = [this](const std::string& value) {
    const int fd = parse_integer<int>(value).value_or(-1);
    if (fd <= STDERR_FILENO || fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) {
      throw UsageError(quote(value) + " is not an open descriptor above 2");
    }
    fd_.reset(fd);
  };
  line.option("--ready-fd", "N", set, "Once serving, write a line to this descriptor and close it");
}

void Readiness::announce() {
  // A failed write is ignored: the parent may have stopped waiting, and the service goes on.
  if (fd_) {
    std::ignore = ::write(fd_.get(), "\n", 1);
  }
  fd_.reset();
  notify_systemd("READY=1");
}

bool wait_for_end(const Signals& signals, const api::Service& service, Deadline deadline) {
  std::array<pollfd, 2> events{{{signals.fd(), POLLIN, 0}, {service.closed_fd(), POLLIN, 0}}};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  const int timeout =
      deadline == kNoDeadline ? -1 : static_cast<int>(std::max<int64_t>(left.count(), 0));
  return retry_interrupted([&] { return poll(events.data(), events.size(), timeout); }) > 0;
}

}  // namespace hutch::cli
