#include "bench/kernel_boot.h"

#include <poll.h>

#include <array>

#include "base/fail.h"
#include "bench/console_watch.h"
#include "sandbox/monitor/confined_machine.h"

namespace hutch::bench {
namespace {

constexpr auto kCheckInInterval = std::chrono::milliseconds(200);

void watch_console(const KernelBoot& boot, const ConfinedMachine& machine, ConsoleWatch& watch,
                   const Recorder& recorder) {
  const Deadline deadline = Clock::now() + boot.timeout;
  std::array<char, 4096> buffer{};
  Deadline next_check_in = Clock::now() + kCheckInInterval;
  while (!watch.is_over()) {
    if (Clock::now() > deadline) {
      watch.fail_boot(fmt::format("{} s have passed", boot.timeout.count()));
    }
    if (Clock::now() > next_check_in || !wait_ready(machine.console(), POLLIN, next_check_in)) {
      recorder.check_in();
      next_check_in = Clock::now() + kCheckInInterval;
    } else if (const size_t count = read_some(machine.console(), to_mutable_bytes(buffer))) {
      watch.add({buffer.data(), count}, Clock::now());
    } else {
      watch.fail_boot(fmt::format("the machine has ended ({})", machine.end().reason));
    }
  }
}

void time_boot(const KernelBoot& boot, Recorder& recorder) {
  std::optional<ConfinedMachine> machine;
  ConsoleWatch watch(boot.marks, boot.until);
  Clock::time_point started;
  const auto action = [&] {
    machine.emplace(boot.host, boot.machine);
    started = Clock::now();
    watch_console(boot, *machine, watch, recorder);
  };
  recorder.time(duration("kernel_boot", "boot of the kernel"), action, [&](auto began, auto ended) {
    Phases phases = watch.phases(started, ended);
    phases.insert(phases.begin(), {"launch", "starting the monitor, and loading", started - began});
    return phases;
  });
}

}  // namespace

Entrant enter(const KernelBoot& boot) {
  const auto make_steps = [&boot](Recorder& recorder) {
    return std::vector<Step>{
        {.name = "boot", .run = [&boot, &recorder] { time_boot(boot, recorder); }}};
  };
  return {"hutch", "Hutch " HUTCH_VERSION, true, make_steps};
}

}  // namespace hutch::bench
