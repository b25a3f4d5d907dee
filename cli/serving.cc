#include "cli/serving.h"
#include <fcntl.h>
#include <poll.h>
#include <array>
#include "base/fail.h"
#include "base/text.h"

namespace hutch::cli {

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
  // Whoever asked may have given up, which is no reason to stop serving.
  if (fd_) {
    std::ignore = ::write(fd_.get(), "\n", 1);
  }
  fd_.reset();
}

bool wait_for_end(const Signals& signals, const api::Service& service, Deadline deadline) {
  std::array<pollfd, 2> events{{{signals.fd(), POLLIN, 0}, {service.closed_fd(), POLLIN, 0}}};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  const int timeout =
      deadline == kNoDeadline ? -1 : static_cast<int>(std::max<int64_t>(left.count(), 0));
  return retry_interrupted([&] { return poll(events.data(), events.size(), timeout); }) > 0;
}

}  // namespace hutch::cli
