#include <poll.h>

#include <thread>

#include "base/fail.h"
#include "base/text.h"
#include "cli/monitor_flags.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"
#include "cli/serving.h"
#include "cli/terminal.h"
#include "cli/vm.h"
#include "client/remote_sandbox.h"
#include "sandbox/machine_end.h"
#include "sandbox/monitor/confined_machine.h"

namespace hutch::cli {

namespace {

// Ctrl-], as in telnet. On a terminal every other key is the guest's.
constexpr char kEscapeKey = 0x1d;
constexpr int kLongestSilenceMs = 30'000;

void pass_input(ConfinedMachine& machine, const std::stop_token& stop) try {
  const client::ByteSource input = client::read_from(STDIN_FILENO, stop);
  std::array<char, 4096> buffer{};
  while (const size_t count = input(buffer)) {
    const std::string_view keys(buffer.data(), count);
    if (::isatty(STDIN_FILENO) != 0 && keys.find(kEscapeKey) != keys.npos) {
      ::kill(::getpid(), SIGTERM);
      return;
    }
    machine.type(keys, stop);
  }
} catch (const Error&) {
  return;  // The machine has ended, or there is no input to be had.
}

// Returns false if a signal came before the console's end.
bool show_console(const ConfinedMachine& machine, const Signals& signals) {
  std::array<pollfd, 2> events{{{signals.fd(), POLLIN, 0}, {machine.console(), POLLIN, 0}}};
  std::array<char, 4096> buffer{};
  if (::poll(events.data(), events.size(), kLongestSilenceMs) == 0) {
    warn(fmt::format("the kernel has printed nothing so far. {}", kWhyNoOutput));
  }
  while (::poll(events.data(), events.size(), -1) > 0 && events[0].revents == 0) {
    const size_t count = read_some(machine.console(), to_mutable_bytes(buffer));
    if (count == 0) {
      return true;
    }
    print({buffer.data(), count});
  }
  return false;
}

}  // namespace

void add_machine_options(CommandLine& line, MachineOptions& options) {
  const auto into = [](auto& field) { return [&field](const std::string& text) { field = text; }; };
  const auto add_drive = [&](const std::string& text) {
    auto [path, read_only] = parse_path_with_access(text);
    const bool is_raw = to_lower(path).ends_with(":raw");
    path.erase(is_raw ? path.rfind(':') : path.size());
    options.drives.push_back({.path = path, .read_only = read_only, .is_known_to_be_raw = is_raw});
  };
  line.option("--kernel", "FILE", into(options.kernel), "A bzImage, or an uncompressed vmlinux");
  line.option("--initrd", "FILE", into(options.initrd), "An initramfs");
  line.option("--append", "TEXT", into(options.arguments), "More arguments for the kernel");
  line.option("--drive", "FILE[:raw][:ro]", add_drive, "A raw disk: vda, then vdb; up to 9 times");
  line.option("--tap", "DEVICE", into(options.tap), "A TAP device, for the guest's eth0");
  line.option("--cpus", "N", integer_setter(options.cpus, 1, kMaxCpus), "1 to 16 (1)");
  line.option("--memory", "SIZE", size_setter(options.memory), "128MiB to 64GiB (512MiB)");
}

int vm_of_kernel(CommandLine& line) {
  MachineOptions options;
  add_machine_options(line, options);
  Readiness readiness(line);
  MonitorFlags monitors(line);
  line.parse();

  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  ConfinedMachine machine(monitors.options({}, Log::to_stderr()), options);
  readiness.announce();
  {
    const RawTerminal terminal;
    const std::jthread input_thread(
        [&](const std::stop_token& stop) { pass_input(machine, stop); });
    if (!show_console(machine, signals)) {
      return 0;
    }
  }
  const MachineEnd end = machine.end();
  if (!end.is_orderly) {
    warn(end.reason);
  }
  return end.is_orderly ? 0 : kCrashedStatus;
}

}  // namespace hutch::cli
