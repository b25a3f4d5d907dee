#include <algorithm>

#include "bench/kernel_boot.h"
#include "bench/this_machine.h"
#include "cli/bench.h"
#include "cli/monitor_flags.h"
#include "cli/vm.h"
#include "sandbox/store/hash.h"
#include "service/emulator/emulated_host.h"

namespace hutch::cli {

namespace {

std::string console_text(const std::string& text) {
  if (text.empty()) {
    throw UsageError("the text is empty");
  }
  return text;
}

// The hash tells two builds at one path apart.
Json describe_boot_file(const Path& path) {
  if (path.empty()) {
    return {};
  }
  return path.native() + ", XXH128 " + hash_of_file(open_file(path, O_RDONLY).get());
}

Json setting_of(const bench::KernelBoot& boot) {
  const MachineOptions& machine = boot.machine;
  Json::Array drives;
  for (const MachineOptions::Drive& drive : machine.drives) {
    drives.emplace_back(drive.path.native() + (drive.read_only ? ":ro" : ""));
  }
  return Json::Object{{"version", HUTCH_VERSION},
                      {"host", emulator::host_kind()},
                      {"cpuModel", bench::describe_this_machine()["cpuModel"]},
                      {"guestKernel", describe_boot_file(machine.kernel)},
                      {"initrd", describe_boot_file(machine.initrd)},
                      {"append", machine.arguments},
                      {"drives", drives},
                      {"cpus", machine.cpus},
                      {"memory", machine.memory},
                      {"until", boot.until},
                      {"unconfined", boot.host.unconfined}};
}

}  // namespace

int bench_kernel(CommandLine& line) {
  bench::KernelBoot boot;
  auto timeout = static_cast<uint32_t>(boot.timeout.count());
  add_machine_options(line, boot.machine);
  line.option(
      "--until", "TEXT", [&](const std::string& text) { boot.until = console_text(text); },
      "The console text that ends the boot (as init process)");
  line.option(
      "--mark", "TEXT", [&](const std::string& text) { boot.marks.push_back(console_text(text)); },
      "An earlier text, which ends a phase; may be repeated");
  line.option("--timeout", "SECONDS", integer_setter(timeout, 1, 86400), "For each boot (120)");
  const BenchFlags flags(line);
  const MonitorFlags monitors(line);
  line.parse();

  const bool writes = !std::ranges::all_of(boot.machine.drives, &MachineOptions::Drive::read_only);
  if (flags.concurrency.back() > 1 && (writes || !boot.machine.tap.empty())) {
    line.refuse("machines that run at once cannot share a TAP device or a writable drive");
  }
  boot.timeout = std::chrono::seconds(timeout);
  boot.host = monitors.options({}, Log::to_stderr());
  const Json setting = setting_of(boot);
  BenchRun(line, flags).measure({bench::enter(boot)}, setting);
  return 0;
}

}  // namespace hutch::cli
