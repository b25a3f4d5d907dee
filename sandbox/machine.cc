#include "hutch/machine.h"

#include <poll.h>

#include <mutex>

#include "base/io.h"
#include "sandbox/machine_end.h"
#include "sandbox/machine_options.h"
#include "sandbox/prerequisites.h"
#include "vmm/machine.h"
#include "vmm/process/console_tail.h"

namespace hutch {

struct Machine::State {
  State(const MachineOptions& options, Console console)
      : machine(host, describe_machine(options),
                [this, console = std::move(console)](Bytes output) {
                  tail.append(output);
                  console(to_string_view(output));
                }) {}

  vmm::ConsoleTail tail;
  vmm::HostFiles host;
  vmm::Machine machine;
  // Serializes freeze() and thaw().
  std::mutex mutex;
};

Machine::Machine(const MachineOptions& options, Console console) {
  require_kvm();
  state_ = std::make_unique<State>(options, std::move(console));
  thaw();
}

Machine::~Machine() = default;

size_t Machine::type(std::string_view input) {
  return state_->machine.type(to_bytes(input));
}

void Machine::freeze() {
  const std::scoped_lock lock(state_->mutex);
  if (state_->machine.frozen()) {
    return;
  }
  try {
    state_->machine.freeze();
  } catch (const Error&) {
    state_->machine.thaw();
    throw;
  }
}

void Machine::thaw() {
  const std::scoped_lock lock(state_->mutex);
  if (state_->machine.frozen()) {
    state_->machine.thaw();
  }
}

std::optional<MachineEnd> Machine::wait(std::chrono::milliseconds timeout) {
  const auto bounded = std::min<std::chrono::milliseconds>(timeout, std::chrono::years(100));
  if (!wait_ready(state_->machine.halted().fd(), POLLIN, Clock::now() + bounded)) {
    return std::nullopt;
  }
  return describe_end(state_->machine.halt_reason(), state_->tail.text());
}

}  // namespace hutch
