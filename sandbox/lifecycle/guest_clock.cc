#include "sandbox/lifecycle/guest_clock.h"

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

constexpr std::chrono::milliseconds kTimeLimit = std::chrono::minutes(2);

// Only a command of a version 1 agent can write a file in place.
void use_kvm_clock_by_shell(const Monitor& monitor) {
  const auto guest = std::make_shared<AgentConnections>(std::make_shared<DirectLink>(monitor));
  if (GuestFiles(guest).read(agent::kClockSource, 64 * kKiB) == "kvm-clock\n") {
    return;
  }
  const CommandResult result = GuestProcesses(guest).run({
      .shell = fmt::format("echo kvm-clock >{}", agent::kClockSource),
      .cwd = "/",
      .user = "0",
      .timeout_ms = kTimeLimit.count(),
  });
  if (result.exit.code != 0) {
    fail(ErrorCode::kUnsupported, "the guest's shell ended with status {}", result.exit.code);
  }
}

}  // namespace

void use_kvm_clock(const Monitor& monitor) {
  if (!GuestControl(monitor.connect_to_agent()).use_kvm_clock(Clock::now() + kTimeLimit)) {
    use_kvm_clock_by_shell(monitor);
  }
}

}  // namespace hutch
