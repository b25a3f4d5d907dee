#include "sandbox/lifecycle/guest_clock.h"

#include "base/fail.h"
#include "base/size.h"
#include "sandbox/guest/connections.h"
#include "sandbox/guest/files.h"
#include "sandbox/guest/processes.h"
#include "sandbox/lifecycle/direct_link.h"

namespace hutch {
namespace {

constexpr const char* kSource = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
constexpr std::chrono::milliseconds kTimeLimit = std::chrono::minutes(2);

}  // namespace

void use_kvm_clock(const Monitor& monitor) {
  const auto guest = std::make_shared<AgentConnections>(std::make_shared<DirectLink>(monitor));
  if (GuestFiles(guest).read(kSource, 64 * kKiB) == "kvm-clock\n") {
    return;
  }
  // The agents in old saves must do it too, and only a command of theirs can write a file in place.
  const CommandResult result = GuestProcesses(guest).run({
      .shell = fmt::format("echo kvm-clock >{}", kSource),
      .cwd = "/",
      .user = "0",
      .timeout_ms = kTimeLimit.count(),
  });
  if (result.exit.code != 0) {
    fail(ErrorCode::kUnsupported, "the guest's shell ended with status {}", result.exit.code);
  }
}

}  // namespace hutch
