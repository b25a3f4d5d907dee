#include "sandbox/monitor/confined_machine.h"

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
  const std::optional<MonitorLog> log = read_monitor_log(monitor_->process().folder());
  return log ? describe_end(log->reason, log->console)
             : describe_end(monitor_->process().end_reason(), {});
}

}  // namespace hutch
