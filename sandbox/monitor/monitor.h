#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/codec.h"
#include "sandbox/monitor/monitor_process.h"
#include "vmm/process/protocol.h"

namespace hutch {

// The supervisor's end of a monitor's control channel. A monitor may have been taken over by its
// guest, so each reply has a size limit and a deadline, and a monitor that exceeds either is
// killed. Requests are for one thread at a time. If the monitor has ended they throw
// kSandboxCrashed.
class Monitor {
 public:
  using Sink = std::function<void(Bytes)>;

  Monitor(std::unique_ptr<MonitorProcess> process, Fd control);

  MonitorProcess& process() const { return *process_; }

  // Leave `spec.vsock_listener` empty: this method makes the listener.
  vmm::Started start(uint64_t generation, vmm::MachineSpec spec,
                     const vmm::Unsynced& unsynced = {});
  // Throws kUnsupported for a monitor of a version that this code does not know.
  vmm::Status status();
  void freeze();
  void thaw();
  void save_state(const Sink& sink);
  void save_memory(uint64_t memory_size, const Sink& sink);
  void record_working_set(const Sink& sink);
  void rebase(uint64_t generation, const vmm::RebaseSpec& spec);
  void plug_disk(const vmm::FileDiskSpec& disk);
  void attach_tap(const Fd& tap);
  // Returns how much of the input the console had room for.
  size_t type(std::string_view input);

  // A stream to the guest's agent. Any thread may ask for one.
  Fd connect_to_agent() const;

  // After a stream to the monitor has broken, tells whether the monitor is ending. It waits up to 5
  // seconds to see.
  bool is_ending() const;
  // If is_ending(), throws kSandboxCrashed with the monitor's reason.
  void throw_if_ended() const;

 private:
  template <typename... Arguments>
  void send(vmm::Request request, const Arguments&... arguments);
  template <typename... Arguments>
  std::string call(vmm::Request request, const Arguments&... arguments);
  std::string receive_reply();
  void receive_stream(vmm::Request request, uint64_t max_size, const Sink& sink);
  void await(int fd);
  [[noreturn]] void give_up(std::string_view fault);

  std::unique_ptr<MonitorProcess> process_;
  Fd control_;
};

}  // namespace hutch
