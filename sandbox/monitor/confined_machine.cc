#include "sandbox/monitor/confined_machine.h"

#include "base/text.h"
#include "base/unix_socket.h"
#include "sandbox/machine_end.h"
#include "sandbox/machine_options.h"

namespace hutch {
namespace {

constexpr auto kRetryInterval = std::chrono::milliseconds(10);
constexpr size_t kMaxPiece = 4096;

}  // namespace

ConfinedMachine::ConfinedMachine(HomeOptions host, const MachineOptions& options)
    : host_(std::move(host)), launcher_(host_) {
  vmm::MachineSpec spec = describe_machine(options);
  spec.boot->cpu_level = host_.cpu_level;
  spec.disk_limit = {.bytes_per_second = host_.disk_bytes_per_second,
                     .operations_per_second = host_.disk_operations_per_second};
  std::tie(console_, spec.console) = make_socket_pair();
  monitor_ =
      launcher_.launch(RunFolder(folder_.path()), Shape(), MonitorLifetime::kTiedToSupervisor);
  monitor_->start(0, std::move(spec));
}

void ConfinedMachine::type(std::string_view input, const std::stop_token& stop) {
  while (!input.empty() && !stop.stop_requested()) {
    const size_t taken = monitor_->type(input.substr(0, kMaxPiece));
    input.remove_prefix(taken);
    if (taken == 0) {
      monitor_->process().has_ended(Clock::now() + kRetryInterval);
    }
  }
}

MachineEnd ConfinedMachine::end() const {
  monitor_->process().has_ended(kNoDeadline);
  // The monitor's log has the reason on its first line, and then the last of the console.
  const std::string log = read_file(monitor_->process().folder().monitor_log());
  const size_t end_of_reason = std::min(log.find('\n'), log.size());
  return describe_end(log.empty() ? "its monitor was killed" : escape(log.substr(0, end_of_reason)),
                      std::string_view(log).substr(end_of_reason));
}

}  // namespace hutch
