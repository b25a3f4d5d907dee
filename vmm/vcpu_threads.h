#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "vmm/kvm/vcpu.h"

namespace hutch::vmm {

// A thread for each vCPU. They start frozen. SIGRTMIN brings a thread out of the guest, and gets a
// handler that does nothing.
class VcpuThreads {
 public:
  // Told, on a vCPU's thread, why that vCPU can go no further.
  using HaltHandler = std::function<void(const std::string& reason)>;

  VcpuThreads(std::span<Vcpu> vcpus, Bus& bus, HaltHandler on_halt);
  ~VcpuThreads();

  // Returns once every vCPU is out of the guest.
  void freeze();
  void thaw();

 private:
  enum class Command { kFreeze, kRun, kEnd };

  void work(Vcpu& vcpu);
  // Returns false if the vCPU has halted for good.
  bool run(Vcpu& vcpu);
  void stop(Command command);

  std::span<Vcpu> vcpus_;
  Bus& bus_;
  HaltHandler on_halt_;

  // Guards command_ and running_. Not held while a vCPU runs, or during on_halt_.
  std::mutex mutex_;
  std::condition_variable changed_;
  Command command_ = Command::kFreeze;
  size_t running_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace hutch::vmm
