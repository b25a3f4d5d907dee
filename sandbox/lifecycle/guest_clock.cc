#include "sandbox/lifecycle/guest_clock.h"

#include <algorithm>

#include "base/fail.h"
#include "base/size.h"
#include "guest-agent/protocol/messages.h"
#include "hutch/files.h"
#include "hutch/processes.h"
#include "sandbox/guest/connections.h"
#include "sandbox/guest/control.h"
#include "sandbox/lifecycle/direct_link.h"

namespace hutch {
namespace {

// An agent of version 1 writes a file by replacing it, which sysfs does not allow, so use a shell.
void use_kvm_clock_by_shell(const Monitor& monitor, Deadline deadline) {
  const auto guest = std::make_shared<AgentConnections>(std::make_shared<DirectLink>(monitor));
  if (GuestFiles(guest).read(agent::kClockSource, 64 * kKiB) == "kvm-clock\n") {
    return;
  }
  const auto time_left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  const CommandResult result = GuestProcesses(guest).run({
      .shell = fmt::format("echo kvm-clock >{}", agent::kClockSource),
      .cwd = "/",
      .user = "0",
      .timeout_ms = static_cast<uint64_t>(std::max<int64_t>(time_left.count(), 1)),
  });
  if (result.exit.code != 0) {
    fail(ErrorCode::kUnsupported, "the guest's shell ended with status {}", result.exit.code);
  }
}

}  // namespace

void use_kvm_clock(const Monitor& monitor, Deadline deadline) {
  if (!GuestControl(monitor.connect_to_agent()).use_kvm_clock(deadline)) {
    use_kvm_clock_by_shell(monitor, deadline);
  }
}

}  // namespace hutch
