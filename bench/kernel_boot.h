#pragma once

#include "bench/run.h"
#include "hutch/home.h"
#include "hutch/machine.h"

namespace hutch::bench {

// What Linux prints as it starts its first process, unless it is `quiet`.
inline constexpr std::string_view kInitMessage = "as init process";

// The boot of a user's own kernel, as `hutch vm --kernel` runs it.
struct KernelBoot {
  HomeOptions host;
  MachineOptions machine;
  // The console text that ends the boot.
  std::string until{kInitMessage};
  // Console texts that come before it, each of which ends a phase.
  std::vector<std::string> marks;
  std::chrono::seconds timeout{120};
};

// Its one metric is "kernel_boot". `boot` must outlive the run.
Entrant enter(const KernelBoot& boot);

}  // namespace hutch::bench
