#include <malloc.h>
#include <sys/reboot.h>
#include <unistd.h>

#include <cstdio>

#include "base/format.h"
#include "guest-agent/agent.h"
#include "guest-agent/machine/boot.h"
#include "guest-agent/machine/console.h"
#include "guest-agent/machine/memory_cgroup.h"

namespace hutch::agent {
namespace {

// Each page that the agent touches for the first time costs the host a page fault. So malloc is
// tuned to reuse pages: all threads share one arena, transfer buffers come from it and not from
// mmap(), and it keeps enough freed memory for the next buffer.
void tune_heap() {
  ::mallopt(M_ARENA_MAX, 1);
  ::mallopt(M_MMAP_THRESHOLD, 2 * kMaxPayloadSize);
  ::mallopt(M_TRIM_THRESHOLD, 4 * kMaxPayloadSize);
}

[[noreturn]] void boot_and_serve() {
  tune_heap();
  Boot boot = mount_root();
  configure_kernel();
  set_up_cgroups();
  Users users("/etc", boot.image ? std::optional(boot.image->user) : std::nullopt);
  if (!boot.image) {
    attempt("add the user and the workspace", [&] { add_user_and_workspace(users); });
  }
  Agent(std::move(boot), users).run();
}

}  // namespace
}  // namespace hutch::agent

int main() {
  if (::getpid() != 1) {
    std::fputs("hutch-agent is the first process of a sandbox, and runs nowhere else\n", stderr);
    return 2;
  }
  try {
    hutch::agent::boot_and_serve();
  } catch (const std::exception& error) {
    hutch::agent::log_to_console(fmt::format("the boot failed: {}", error.what()));
  }
  ::sync();
  return ::reboot(RB_POWER_OFF);
}
