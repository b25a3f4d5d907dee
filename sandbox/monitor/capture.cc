#include "sandbox/monitor/capture.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/fail.h"
#include "base/io.h"
#include "sandbox/monitor/monitor_process.h"

namespace hutch {

Capture::Capture(Fd socket, std::shared_ptr<CgroupLimits> limits, uint64_t memory_size)
    : ControlChannel(std::move(socket)),
      limits_(std::move(limits)),
      extra_memory_(static_cast<int64_t>(memory_size)) {
  limits_->change_memory(extra_memory_);
}

// An ending process frees its memory before it closes its socket (do_exit()).
Capture::~Capture() {
  ::shutdown(socket_.get(), SHUT_WR);
  try {
    wait_ready(socket_.get(), POLLRDHUP, Clock::now() + kMonitorExitTimeout);
    limits_->change_memory(-extra_memory_);
  } catch (const Error&) {
    return;  // The cgroup keeps its extra room until the monitor ends.
  }
}

void Capture::throw_if_ended() const {
  fail(ErrorCode::kUnavailable, "the process that was writing the save has ended");
}

void Capture::give_up(std::string_view fault) {
  fail(ErrorCode::kUnavailable, "the process that was writing the save {}", fault);
}

}  // namespace hutch
