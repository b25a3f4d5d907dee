#pragma once

#include <memory>
#include <stop_token>
#include <string_view>

#include "base/temporary_folder.h"
#include "hutch/machine.h"
#include "sandbox/monitor/launcher.h"

namespace hutch {

// A bare machine behind a monitor, which ends with this object.
class ConfinedMachine {
 public:
  ConfinedMachine(HomeOptions host, const MachineOptions& options);

  // The serial port's output. It ends when the machine does, and the guest waits while it is full.
  int console() const { return console_.get(); }
  // Waits until the guest has taken all of it. For one thread at a time.
  void type(std::string_view input, const std::stop_token& stop);

  // Waits for it.
  MachineEnd end() const;

 private:
  HomeOptions host_;
  Launcher launcher_;
  TemporaryFolder folder_;
  Fd console_;
  std::unique_ptr<Monitor> monitor_;
};

}  // namespace hutch
