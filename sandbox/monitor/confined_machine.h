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

  // A socket with the serial port's output, which closes when the machine ends. The guest waits
  // while the socket is full.
  int console() const { return console_.get(); }
  // Sends input to the serial port, and waits until the port has taken all of it. For one thread at
  // a time.
  void type(std::string_view input, const std::stop_token& stop);

  // Waits for the machine to end.
  MachineEnd end() const;

 private:
  HomeOptions host_;
  Launcher launcher_;
  TemporaryFolder folder_;
  Fd console_;
  std::unique_ptr<Monitor> monitor_;
};

}  // namespace hutch
