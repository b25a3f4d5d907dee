#pragma once

#include <memory>
#include <string>

#include "sandbox/monitor/capture.h"
#include "sandbox/monitor/control_channel.h"
#include "sandbox/monitor/monitor_process.h"
#include "vmm/process/protocol.h"

namespace hutch {

// A monitor, and the requests that it takes. One that breaks the protocol is killed. If the monitor
// has ended, requests throw kSandboxCrashed.
class Monitor final : public ControlChannel {
 public:
  Monitor(std::unique_ptr<MonitorProcess> process, Fd control);

  MonitorProcess& process() const { return *process_; }

  // Leave `spec.vsock_listener` empty: this method makes the listener.
  vmm::Started start(uint64_t generation, vmm::MachineSpec spec,
                     const vmm::Unsynced& unsynced = {});
  // Throws kUnsupported for a monitor of a version that this code does not know.
  vmm::Status status();
  void freeze();
  void thaw();
  void record_working_set(const Sink& sink, std::chrono::seconds timeout = kTimeout);

  // False for a monitor of version 1, which has neither of the next two requests.
  bool can_capture() const { return version_ >= 2; }
  std::unique_ptr<Capture> capture(uint64_t memory_size, const Fd& next_scratch);
  void rebase(uint64_t generation, const vmm::RebaseSpec& spec);
  // Of the layers that the machine stands on.
  uint64_t generation() const { return generation_; }

  void plug_disk(const vmm::FileDiskSpec& disk);
  void attach_tap(const Fd& tap);
  // The last of what the guest has written to its console.
  std::string console();
  // Returns how much of the input the console had room for.
  size_t type(std::string_view input);

  // A stream to the guest's agent. Any thread may ask for one.
  Fd connect_to_agent() const;

  // After a stream to the monitor has broken, tells whether the monitor is ending. It waits up to 5
  // seconds to see.
  bool is_ending() const;
  // If is_ending(), throws kSandboxCrashed with the monitor's reason.
  void throw_if_ended() const override;

 private:
  [[noreturn]] void give_up(std::string_view fault) override;

  std::unique_ptr<MonitorProcess> process_;
  uint32_t version_ = vmm::kControlVersion;
  uint64_t generation_ = 0;
};

}  // namespace hutch
